// Widgets that hold text or other widgets. Each export is named after its kind.

import {
  Alert,
  Box,
  Button,
  Dialog,
  DialogActions,
  DialogContent,
  DialogTitle,
  Typography,
} from "@mui/material";
import React from "react";
import type { Widgets } from "./protocol";
import { drawAll, useSend } from "./widgets";

const LINE = { display: "flex", flexWrap: "wrap", alignItems: "center", gap: 1 };
const TEXT_STYLES = {
  title: { fontSize: 17, fontWeight: 600 },
  heading: { fontSize: 13, fontWeight: 600, color: "text.secondary", mb: -0.75 },
  body: { fontSize: 14 },
  hint: { fontSize: 12, color: "text.secondary" },
};

export function column({ children }: Widgets["column"]) {
  return (
    <Box sx={{ display: "flex", flexDirection: "column", gap: 1.25, minWidth: 0 }}>{drawAll(children)}</Box>
  );
}

export function stack({ children }: Widgets["stack"]) {
  return (
    <Box sx={{ minWidth: 0, p: 0.5, borderRadius: 1, bgcolor: "background.level2" }}>{drawAll(children)}</Box>
  );
}

export function row({ children }: Widgets["row"]) {
  return <Box sx={LINE}>{drawAll(children)}</Box>;
}

export function beside({ children }: Widgets["beside"]) {
  const columns = "repeat(auto-fit, minmax(min(260px, 100%), 1fr))";
  return <Box sx={{ display: "grid", gridTemplateColumns: columns, gap: 1.5 }}>{drawAll(children)}</Box>;
}

export function footer({ children }: Widgets["footer"]) {
  const pinned = { position: "sticky", bottom: 0, zIndex: 2, m: -1.5, mt: "auto", px: 1.5, py: 1 };
  const look = { bgcolor: "background.level2", borderTop: 1, borderColor: "divider" };
  // A long description gives way to the buttons.
  const brief = {
    "& > p": {
      flex: "100 1 120px",
      maxWidth: "max-content",
      overflow: "hidden",
      textOverflow: "ellipsis",
      whiteSpace: "nowrap",
    },
  };
  return <Box sx={{ ...LINE, ...pinned, ...look, ...brief }}>{drawAll(children)}</Box>;
}

export function spacer() {
  return <Box sx={{ flex: 1 }} />;
}

export function text({ text, style }: Widgets["text"]) {
  return <Typography sx={{ overflowWrap: "anywhere", ...TEXT_STYLES[style] }}>{text}</Typography>;
}

export function notice({ text, severity, children }: Widgets["notice"]) {
  return (
    <Alert
      severity={severity}
      variant="outlined"
      action={children.length ? drawAll(children) : undefined}
      sx={{
        py: 0,
        fontSize: 13,
        alignItems: "center",
        overflowWrap: "anywhere",
        color: "text.primary",
        "& .MuiAlert-action": { p: 0, pl: 1, flexShrink: 0 },
      }}
    >
      {text}
    </Alert>
  );
}

export function dialog({ title, children: [body, confirm], dismiss }: Widgets["dialog"]) {
  const send = useSend();
  return (
    <Dialog
      onKeyDown={({ key, target }) =>
        key === "Enter" &&
        (target as HTMLElement).tagName !== "BUTTON" &&
        confirm.kind === "button" &&
        confirm.event &&
        send(confirm.event)
      }
      open
      fullWidth
      maxWidth="xs"
      onClose={() => send(dismiss)}
      PaperProps={{ sx: { backgroundImage: "none" } }}
    >
      <DialogTitle>{title}</DialogTitle>
      <DialogContent>{drawAll([body])}</DialogContent>
      <DialogActions>
        <Button size="small" color="inherit" sx={{ textTransform: "none" }} onClick={() => send(dismiss)}>
          Cancel
        </Button>
        {drawAll([confirm])}
      </DialogActions>
    </Dialog>
  );
}
