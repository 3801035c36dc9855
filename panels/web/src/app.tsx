// Everything that relies on the App's internals. The browser tests cover each piece.

import * as foo from "@fiftyone/operators";
import * as fop from "@fiftyone/plugins";
import * as fos from "@fiftyone/state";
import React, { useEffect, useMemo, useRef } from "react";
import ReactDOM from "react-dom";
import { useRecoilCallback, useRecoilValue, useSetRecoilState } from "recoil";
import type { Effects } from "./protocol";

const PLUGIN = "@eigenlens/eigenlens";
const NO_CONTEXT = {};

export function registerComponent(name: string, component: React.FC<never>) {
  fop.registerComponent({ name, component, type: fop.PluginComponentType.Component, activator: () => true });
}

/** Lets Python call `handle`, and shows `Overlay` above the App from the first call on. */
export function registerOperator<Params>(name: string, handle: (params: Params) => void, Overlay: React.FC) {
  let mounted = false;
  class Handler extends foo.Operator {
    get config() {
      return new foo.OperatorConfig({ name, unlisted: true });
    }
    async execute({ params }: { params: Params }) {
      if (!mounted) {
        const { createRoot } = ReactDOM as unknown as typeof import("react-dom/client");
        createRoot(document.body.appendChild(document.createElement("div"))).render(<Overlay />);
        mounted = true;
      }
      handle(params);
    }
  }
  foo.registerOperator(Handler, PLUGIN);
}

export function runOperator(name: string, params: object) {
  foo.executeOperator(`${PLUGIN}/${name}`, params, { skipOutput: true });
}

/** Closes the "Executing..." dialog that a form turns into, which blocks the App. The operator runs on. */
export function closeExecutingDialog() {
  if (!document.querySelector("[data-cy=operators-prompt-modal]:not(:has(form))")) return;
  const escape = new KeyboardEvent("keydown", { key: "Escape" });
  document.dispatchEvent(escape);
  // The grid reads the key a moment later, and would offer to clear the user's selection.
  Object.defineProperty(escape, "key", { value: "" });
}

/** Calls a method of the Python panel. */
export function usePanelCall<Reply>(): (method: string, params: object) => Promise<Reply> {
  const trigger = foo.useTriggerPanelEvent();
  return (method, params) =>
    new Promise((resolve, reject) =>
      trigger(method, params, false, (outcome: { result: Reply; error?: string; errorMessage?: string }) => {
        outcome.error ? reject(new Error(outcome.errorMessage ?? outcome.error)) : resolve(outcome.result);
        return false; // The page shows the error itself.
      }),
    );
}

/** The App cancels every Enter that reaches it, which would leave no way to press a button with that key. */
export function keepEnterFromApp(event: React.KeyboardEvent) {
  if (event.key === "Enter") event.stopPropagation();
}

/** Tells whether a key is meant for something else: text, a dialog, a menu, or the App's view of one sample. */
export function isKeyTaken({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  const takesText = "input:not([type=checkbox], [type=radio], [type=range]), textarea, [contenteditable]";
  const overlay =
    "[role=dialog], [role=listbox], [role=menu], [data-cy=modal], [data-cy=operators-prompt-modal]";
  return (
    ctrlKey ||
    metaKey ||
    altKey ||
    !!(target as Element).closest?.(takesText) ||
    !!document.querySelector(overlay)
  );
}

type SidebarGroup = { name: string; paths: string[] };
type Retained = { operation: { request: { node: { params: { name: string } } } }; refCount: number };

/** Runs the query again with which the App opened its dataset. */
async function fetchDataset() {
  const relay = fos.getCurrentEnvironment();
  // The App's first page stays retained too, but only once.
  const shown = () =>
    ([...relay.getStore()._roots.values()] as Retained[])
      .filter(({ operation }) => operation.request.node.params.name === "DatasetPageQuery")
      .sort((one, other) => one.refCount - other.refCount)
      .pop()?.operation;
  const operation = shown();
  const response = operation && (await relay.execute({ operation }).toPromise());
  return operation === shown() ? response?.data?.dataset : undefined; // Another view brings its own fields.
}

/** Has the App take in new fields. Its own reload would drop the selection, the filters and the grid's order. */
export function useSchemaRefresh(): () => Promise<void> {
  return useRecoilCallback(({ set, snapshot }) => async () => {
    const config = snapshot.getLoadable<{ gridMediaField: string }>(fos.datasetAppConfig);
    const mediaField = config.valueMaybe()?.gridMediaField;
    const dataset = await fetchDataset();
    if (!dataset) return;
    const { sampleFields, frameFields, sampleIndexes, frameIndexes, appConfig } = dataset;
    // Only a reload turns the grid to new previews. Until then it could not show the images anyway.
    if (mediaField !== appConfig.gridMediaField) return foo.executeOperator("reload_dataset");
    set(fos.flatSampleFields, sampleFields);
    set(fos.flatFrameFields, frameFields);
    set(fos.indexInfo, { sampleIndexes, frameIndexes });
    set<SidebarGroup[]>(fos.sidebarGroupsDefinition(false), (shown) => {
      const stored: SidebarGroup[] = appConfig.sidebarGroups ?? [];
      const added = stored.filter(({ name }) => shown.every((group) => group.name !== name));
      const taken = new Set(added.flatMap(({ paths }) => paths));
      const kept = shown.map((group) => ({
        ...group,
        paths: group.paths.filter((path) => !taken.has(path)),
      }));
      const fields = [sampleFields, frameFields].map((flat) => fos.collapseFields(flat ?? []));
      return fos.resolveGroups(...fields, [...kept, ...structuredClone(added)], stored);
    });
  });
}

export function useDatasetName(): string {
  return useRecoilValue(fos.datasetName);
}

/** Changes whenever something does that a page may depend on. */
export function useAppRevision(): string {
  const parts = [
    fos.view,
    fos.filters,
    fos.extendedSelectionOverrideStage,
    fos.gridSortBy,
    fos.refresher,
    fos.groupSlice,
  ];
  const selected = useRecoilValue<Map<string, unknown>>(fos.selectedSamples).size;
  return JSON.stringify([selected, ...parts.map((part) => useRecoilValue(part))]);
}

// A new view resets the extra stages, so those meant for it wait here until it has loaded.
let stagesForNextView: object | null | undefined;

export function useEffects(): (effects: Effects) => void {
  const view = useRecoilValue(fos.view);
  const setView = fos.useSetView();
  const setStages = useSetRecoilState(fos.extendedSelectionOverrideStage);
  const setGridSort = useSetRecoilState(fos.gridSortBy);
  const prompt = foo.usePromptOperatorInput();

  // The App reads the dataset's media field only when it opens the dataset, and would miss new previews.
  const mediaField = useRecoilValue<{ gridMediaField?: string } | null>(fos.datasetAppConfig)?.gridMediaField;
  const showMediaField = [false, true].map((modal) => useSetRecoilState(fos.selectedMediaField(modal)));
  const knownMediaField = useRef(mediaField);
  useEffect(() => {
    if (mediaField && mediaField !== knownMediaField.current)
      showMediaField.forEach((show) => show(mediaField));
    knownMediaField.current = mediaField;
  }, [mediaField]);

  useEffect(() => {
    if (stagesForNextView !== undefined) setStages(stagesForNextView);
    stagesForNextView = undefined;
  }, [view]);

  return ({ view, stages, selected, reload, operator }) => {
    if (stages) setGridSort(null); // The grid's own "Sort by" would override ours.
    if (view) {
      stagesForNextView = stages;
      setView(view);
    } else if (stages !== undefined) setStages(stages);
    if (selected)
      foo.executeOperator("set_selected_samples", {
        samples: selected.map((id) => ({ id, type: "default" })),
      });
    // Only new stages, or reloading the dataset, make the tiles show new tags. The latter clears the stages.
    if (reload) foo.executeOperator(stages ? "reload_samples" : "reload_dataset");
    if (operator?.ask) prompt(`${PLUGIN}/${operator.name}`, operator.params);
    else if (operator) runOperator(operator.name, operator.params);
  };
}

type PlotProps = { data: object[]; layout: object; handlers: object };

/** Draws with the App's own Plotly, in its theme. Keep the props stable, or a drag is lost. */
export function AppPlot({ data, layout, handlers }: PlotProps) {
  const components: { name: string; component: React.FC<{ schema: object }> }[] = fop.useActivePlugins(
    fop.PluginComponentType.Component,
    NO_CONTEXT,
  );
  const SchemaIO = components.find(({ name }) => name === "SchemaIOComponent")!.component;
  const schema = useMemo(() => {
    const config = { displayModeBar: false, scrollZoom: false, doubleClick: false, responsive: true };
    const componentsProps = { plotly: { useResizeHandler: true, ...handlers } };
    return {
      type: "object",
      properties: {},
      view: { component: "PlotlyView", data, layout, config, componentsProps },
    };
  }, [data, layout, handlers]);
  return <SchemaIO schema={schema} />;
}
