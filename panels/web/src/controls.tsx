// Widgets that take input. Each export is named after its kind.

import * as mui from "@mui/material";
import React, { useContext, useEffect, useState } from "react";
import type { Widgets } from "./protocol";
import { PausedContext, useSend } from "./widgets";

const PLAIN_CASE = { textTransform: "none", whiteSpace: "nowrap" } as const;
const COMPACT = { "& .MuiInputBase-input": { py: 0.75, fontSize: 14 }, "& label": { fontSize: 14 } };
const BUTTON_STYLES = {
  primary: { variant: "contained", color: "primary" },
  plain: { variant: "outlined", color: "inherit" },
  quiet: { variant: "text", color: "primary" },
} as const;

/** A value that the user edits here, until Python sends another. */
function useDraft<Value>(value: Value) {
  const [draft, setDraft] = useState(value);
  useEffect(() => setDraft(value), [value]);
  return [draft, setDraft] as const;
}

export function button({ label, event, style, shortcut, decides }: Widgets["button"]) {
  const send = useSend();
  const isPaused = useContext(PausedContext);
  return (
    <mui.Button
      size="small"
      {...BUTTON_STYLES[style]}
      sx={{ ...PLAIN_CASE, borderColor: "divider" }}
      disabled={!event || (decides && isPaused)}
      aria-keyshortcuts={shortcut}
      title={shortcut && `Key: ${shortcut}`}
      onClick={({ detail: clicks, currentTarget }) => {
        if (!event || (decides && clicks > 1)) return;
        // With the focus left here, one Enter too many would decide what the grid shows next.
        if (decides) currentTarget.closest<HTMLElement>("[role=tabpanel]")?.focus({ preventScroll: true });
        send(event);
      }}
    >
      {label}
    </mui.Button>
  );
}

export function menu({ label, items }: Widgets["menu"]) {
  const send = useSend();
  const [anchor, setAnchor] = useState<HTMLElement>();
  return (
    <>
      <mui.Button
        size="small"
        {...BUTTON_STYLES.plain}
        sx={{ ...PLAIN_CASE, borderColor: "divider" }}
        aria-haspopup
        onClick={({ currentTarget }) => setAnchor(currentTarget)}
      >
        {label} ▾
      </mui.Button>
      <mui.Menu open={!!anchor} anchorEl={anchor} onClose={() => setAnchor(undefined)}>
        {items.map(({ label, event }) => (
          <mui.MenuItem dense key={label} onClick={() => (setAnchor(undefined), send(event))}>
            {label}
          </mui.MenuItem>
        ))}
      </mui.Menu>
    </>
  );
}

export function select({ label, value, options, event }: Widgets["select"]) {
  const send = useSend();
  return (
    <mui.TextField
      select
      size="small"
      label={label}
      value={value ?? ""}
      InputLabelProps={{ shrink: true }}
      sx={{ ...COMPACT, minWidth: 130, maxWidth: "100%" }}
      onChange={({ target }) => send(event, target.value)}
    >
      {options.map(([option, text]) => (
        <mui.MenuItem dense key={option} value={option}>
          {text}
        </mui.MenuItem>
      ))}
    </mui.TextField>
  );
}

export function toggle({ label, value, options, event }: Widgets["toggle"]) {
  const send = useSend();
  return (
    <mui.ToggleButtonGroup
      exclusive
      size="small"
      color="primary"
      aria-label={label}
      value={value ?? null}
      sx={{ flexWrap: "wrap" }}
    >
      {options.map(([option, text]) => (
        <mui.ToggleButton
          key={option}
          value={option}
          sx={{ ...PLAIN_CASE, py: 0.5 }}
          onClick={() => send(event, option)}
        >
          {text}
        </mui.ToggleButton>
      ))}
    </mui.ToggleButtonGroup>
  );
}

export function entry({ label, value, event }: Widgets["entry"]) {
  const send = useSend();
  const [draft, setDraft] = useDraft(value);
  const submit = () => draft !== value && send(event, draft);
  return (
    <mui.TextField
      size="small"
      label={label}
      value={draft}
      InputLabelProps={{ shrink: true }}
      sx={COMPACT}
      onChange={({ target }) => setDraft(target.value)}
      onBlur={submit}
      onKeyDown={({ key }) => key === "Enter" && submit()}
    />
  );
}

export function slider({ label, value, min, max, step, event }: Widgets["slider"]) {
  const send = useSend();
  const [draft, setDraft] = useDraft(value);
  return (
    <mui.Box sx={{ display: "flex", alignItems: "center", gap: 2, flex: 1, minWidth: 220, pr: 1.5 }}>
      <mui.Typography sx={{ fontSize: 13, whiteSpace: "nowrap" }}>{label}</mui.Typography>
      <mui.Slider
        size="small"
        aria-label={label}
        valueLabelDisplay="auto"
        {...{ min, max, step }}
        value={draft}
        onChange={(_, moved) => setDraft(moved as number)}
        onChangeCommitted={(_, moved) => send(event, moved)}
      />
    </mui.Box>
  );
}

export function table({ columns, rows, selected }: Widgets["table"]) {
  const send = useSend();
  return (
    <mui.Table
      size="small"
      sx={{
        "& td, & th": { px: 1, fontSize: 13, overflowWrap: "anywhere", borderColor: "divider" },
        "& th": { color: "text.secondary", overflowWrap: "normal" },
      }}
    >
      <mui.TableHead>
        <mui.TableRow>
          {columns.map((column, at) => (
            <mui.TableCell key={at}>{column}</mui.TableCell>
          ))}
        </mui.TableRow>
      </mui.TableHead>
      <mui.TableBody>
        {rows.map(({ cells, event }, position) => (
          <mui.TableRow
            key={position}
            selected={position === selected}
            {...(event && {
              hover: true,
              tabIndex: 0,
              sx: { cursor: "pointer" },
              onClick: () => send(event),
              onKeyDown: ({ key }: React.KeyboardEvent) => key === "Enter" && send(event),
            })}
          >
            {cells.map((cell, at) => (
              <mui.TableCell key={at}>{cell}</mui.TableCell>
            ))}
          </mui.TableRow>
        ))}
      </mui.TableBody>
    </mui.Table>
  );
}
