// Widgets that show images and figures. Each export is named after its kind.

import { Box, ButtonBase, Typography } from "@mui/material";
import React, { useEffect, useMemo, useRef, useState } from "react";
import { AppPlot } from "./app";
import type { Widgets } from "./protocol";
import { drawAll, useSend } from "./widgets";

const POINTED_AT = {
  "&:hover, &.Mui-focusVisible": { outline: "2px solid", outlineColor: "primary.main", zIndex: 1 },
};
const SMALL = { fontSize: 11, color: "text.secondary", lineHeight: 1.4 };
const OVERLAY = { position: "absolute", color: "#fff", fontSize: 12, fontWeight: 600 };
const MARK = {
  ...OVERLAY,
  inset: 0,
  border: "3px solid #f44336",
  bgcolor: "#b71c1c66",
  alignContent: "center",
};
const KEY = { ...OVERLAY, top: 0, left: 0, px: 0.5, bgcolor: "#000a" };

function framed(selected: boolean) {
  const borderColor = selected ? "primary.main" : "transparent";
  return { minWidth: 0, borderRadius: 1, border: 2, borderColor, bgcolor: "background.level1" };
}

function badge(severity: "warning" | "error") {
  const [bgcolor, color] = severity === "error" ? ["#c62828", "#fff"] : ["#ffca28", "#000"];
  return { bgcolor, color, px: 0.75, borderRadius: 1, fontWeight: 600, alignSelf: "start" };
}

const TWO_LINES = { lineHeight: 1.2, height: "2.4em", overflow: "hidden", mt: 0.25 };

export function picture({ source, label, event, caption, marked, shortcut }: Widgets["picture"]) {
  const send = useSend();
  const frame = { display: "block", width: "100%", aspectRatio: "1", objectFit: "contain", bgcolor: "#000" };
  return (
    <Box sx={{ minWidth: 0, flex: 1 }} title={label}>
      <ButtonBase
        disabled={!event}
        aria-label={label}
        aria-pressed={marked}
        aria-keyshortcuts={shortcut}
        sx={{ display: "block", width: "100%", ...POINTED_AT }}
        onClick={() => event && send(event)}
      >
        {source ? (
          <Box component="img" src={source} alt="" sx={frame} />
        ) : (
          <Box sx={{ ...frame, ...SMALL, alignContent: "center" }}>Unreadable</Box>
        )}
        {marked && <Box sx={MARK}>Remove</Box>}
        {shortcut && <Box sx={KEY}>{shortcut}</Box>}
      </ButtonBase>
      {caption && (
        <Typography
          noWrap={!shortcut}
          title={caption}
          sx={{ ...SMALL, textAlign: "center", ...(shortcut && TWO_LINES) }}
        >
          {caption}
        </Typography>
      )}
    </Box>
  );
}

export function strip({ children, slots }: Widgets["strip"]) {
  return (
    <Box sx={{ display: "grid", gridTemplateColumns: `repeat(${slots}, minmax(0, 1fr))`, gap: "3px" }}>
      {drawAll(children)}
    </Box>
  );
}

export function card({ title, children, event, selected, caption, bar, hint }: Widgets["card"]) {
  const send = useSend();
  return (
    <Box data-cy="eigenlens-card" aria-current={selected} sx={{ ...framed(selected), p: "3px" }}>
      <Box sx={{ display: "flex", gap: "2px" }}>{drawAll(children)}</Box>
      <ButtonBase
        title={title}
        sx={{ width: "100%", justifyContent: "space-between", gap: 0.5, ...POINTED_AT }}
        onClick={() => send(event)}
      >
        <Typography noWrap sx={{ fontSize: 12, fontWeight: 600 }}>
          {title}
        </Typography>
        <Typography sx={{ ...SMALL, flexShrink: 0 }}>{caption}</Typography>
      </ButtonBase>
      {bar !== undefined && (
        <Box sx={{ height: 4, minWidth: 2, width: `${100 * bar}%`, bgcolor: "text.secondary" }} />
      )}
      {hint !== undefined && (
        <Typography noWrap title={hint} sx={{ ...SMALL, minHeight: "1.4em" }}>
          {hint}
        </Typography>
      )}
    </Box>
  );
}

export function section({ title, caption, event, selected, severity, children }: Widgets["section"]) {
  const send = useSend();
  const frame = useRef<HTMLElement>();
  useEffect(() => void (selected && frame.current?.scrollIntoView({ block: "nearest" })), [selected]);
  return (
    <Box
      ref={frame}
      data-cy="eigenlens-section"
      aria-current={selected}
      sx={{ ...framed(selected), p: 0.75, scrollMarginBlock: 60 }}
    >
      <ButtonBase
        sx={{ width: "100%", justifyContent: "space-between", gap: 1, mb: 0.5, ...POINTED_AT }}
        onClick={() => send(event)}
      >
        <Typography sx={{ fontSize: 14, fontWeight: 600, textAlign: "left", overflowWrap: "anywhere" }}>
          {title}
        </Typography>
        <Typography sx={{ ...SMALL, fontSize: 12, flexShrink: 0, ...(severity && badge(severity)) }}>
          {caption}
        </Typography>
      </ButtonBase>
      {drawAll(children)}
    </Box>
  );
}

export function gallery({ children, width }: Widgets["gallery"]) {
  return (
    <Box
      sx={{
        display: "grid",
        gridTemplateColumns: `repeat(auto-fill, minmax(min(${width}px, 100%), 1fr))`,
        gap: 0.5,
      }}
    >
      {drawAll(children)}
    </Box>
  );
}

type Selection = { range?: Record<string, number[]> } | undefined;
type Click = { points: { customdata?: unknown; x: unknown }[] };

export function plot(widget: Widgets["plot"]) {
  const send = useSend();
  const frame = useRef<HTMLElement>();
  const [width, setWidth] = useState(0);
  const [drags, setDrags] = useState(0);
  useEffect(() => {
    // Plotly follows the window's size, but not a pane's.
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(Math.floor(contentRect.width)));
    observer.observe(frame.current!);
    return () => observer.disconnect();
  }, []);

  const props = useMemo(() => {
    const { data, layout, drag, click } = structuredClone(widget); // Plotly writes to what it is given.
    const onSelected = (selection: Selection) => {
      // A figure with several panes names its axes x2, y2 and so on.
      const ranges = Object.entries(selection?.range ?? {}).map(([axis, range]) => [axis[0], range]);
      if (!drag || !ranges.length) return;
      send(drag, Object.fromEntries(ranges));
      setDrags((count) => count + 1); // Redraws without Plotly's own outline: Python marks the range.
    };
    const onClick = ({ points: [point] }: Click) => click && send(click, point.customdata ?? point.x);
    const look = { width, dragmode: drag ? "select" : false, paper_bgcolor: "#0000", plot_bgcolor: "#0000" };
    return { data, layout: { ...layout, ...look }, handlers: { onSelected, onClick } };
  }, [JSON.stringify(widget), width, drags]);

  return (
    <Box
      ref={frame}
      role="figure"
      aria-label={widget.label}
      sx={{ height: widget.layout.height, minWidth: 0, overflow: "hidden" }}
    >
      {width > 0 && <AppPlot {...props} />}
    </Box>
  );
}
