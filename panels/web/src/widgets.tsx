// Draws a widget of any kind.

import React, { createContext, useContext } from "react";
import * as controls from "./controls";
import * as layout from "./layout";
import * as pictures from "./pictures";
import type { PageEvent, Widget, Widgets } from "./protocol";

export const SendContext = createContext<(event: PageEvent) => void>(() => {});

/** Returns a function that sends an event, with what the user entered if there is any. */
export function useSend() {
  const send = useContext(SendContext);
  return (event: PageEvent, value?: unknown) =>
    send(value === undefined ? event : { ...event, arguments: { ...event.arguments, value } });
}

export function Draw({ widget }: { widget: Widget }) {
  const components: { [Kind in keyof Widgets]: React.FC<Widgets[Kind]> } = {
    ...layout,
    ...controls,
    ...pictures,
  };
  const Component = components[widget.kind] as React.FC<Widget>;
  return <Component {...widget} />;
}

/** Keys count within a kind, so a notice that comes or goes does not take the focus from a control. */
export function drawAll(widgets: Widget[]) {
  const seen: Record<string, number> = {};
  return widgets.map((widget) => (
    <Draw key={`${widget.kind} ${(seen[widget.kind] = (seen[widget.kind] ?? 0) + 1)}`} widget={widget} />
  ));
}

/** True for a moment after each decision, while the grid turns to what is next. */
export const PausedContext = createContext(false);
