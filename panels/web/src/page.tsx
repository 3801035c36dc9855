// Sends a tab's events to Python, and shows the page that comes back.

import { Alert, Box, Button, LinearProgress, Snackbar } from "@mui/material";
import React, { useCallback, useEffect, useRef, useState } from "react";
import { isKeyTaken, useAppRevision, useDatasetName, useEffects, usePanelCall } from "./app";
import type { PageEvent, Reply, Widget } from "./protocol";
import { Draw, PausedContext, SendContext } from "./widgets";

const POLL_MILLISECONDS = 700;
const PAUSE_MILLISECONDS = 400;
const ANNOUNCED_MILLISECONDS = 6000;

type Memory = { dataset?: string; state: object; page?: Widget; redraw?: () => void };

// Kept outside React, since the App remounts a panel whenever its layout changes.
const memories: Record<string, Memory> = {};

function memoryOf(tab: string): Memory {
  return (memories[tab] ??= { state: {} });
}

/** Has a tab show a run that has just been computed. */
export function showRun(tab: string, run?: string) {
  Object.assign(memoryOf(tab), { state: run ? { run } : {} }).redraw?.();
}

/** Draws the open tab again, as the user left it. */
export function redraw(tab: string) {
  memoryOf(tab).redraw?.();
}

type PageProps = { tab: string; respond: string; onTurn: (tab: string, run?: string) => void };

export function Page({ tab, respond, onTurn }: PageProps) {
  const memory = memoryOf(tab);
  const dataset = useDatasetName();
  if ((memory.dataset ??= dataset) !== dataset)
    Object.assign(memory, { dataset, state: {}, page: undefined });

  const [waiting, setWaiting] = useState(0);
  const [failure, setFailure] = useState<string>();
  const [isPaused, setPaused] = useState(false);
  const [announcement, setAnnouncement] = useState<string>();
  const app = { call: usePanelCall<Reply>(), apply: useEffects() };
  const latest = useRef(app);
  latest.current = app;

  // One request at a time, since each needs the state that the one before it returns.
  const queue = useRef({ tail: Promise.resolve(), redrawWaits: false, timer: 0, closed: false });
  const send = useCallback((event?: PageEvent) => {
    if (!event && queue.current.redrawWaits) return;
    queue.current.redrawWaits ||= !event;
    setWaiting((count) => count + 1);
    queue.current.tail = queue.current.tail.then(async () => {
      if (!event) queue.current.redrawWaits = false;
      try {
        const sent = memory.state;
        const reply = await latest.current.call(respond, { tab, event, page_state: sent });
        if (memory.state === sent) memory.state = reply.state;
        memory.page = reply.page;
        setFailure(undefined);
        latest.current.apply(reply.effects);
        if (reply.effects.tab) onTurn(reply.effects.tab.name, reply.effects.tab.run);
        if (reply.effects.reload) {
          setAnnouncement(reply.effects.announcement);
          setPaused(true);
          setTimeout(() => setPaused(false), PAUSE_MILLISECONDS);
        }
        clearTimeout(queue.current.timer);
        if (reply.effects.again && !queue.current.closed)
          queue.current.timer = setTimeout(() => send(), POLL_MILLISECONDS);
      } catch (error) {
        setFailure((error as Error).message);
      }
      setWaiting((count) => count - 1);
    });
  }, []);

  useEffect(() => {
    memory.redraw = send;
    return () => {
      memory.redraw = undefined;
      queue.current.closed = true;
      clearTimeout(queue.current.timer);
    };
  }, []);
  useEffect(() => send(), [dataset, useAppRevision()]);

  // A click on a tile or a tab takes the focus out of the page, and the keys must go on working.
  const frame = useRef<HTMLElement>();
  useEffect(() => {
    function pressShortcut(event: KeyboardEvent) {
      if (event.repeat || isKeyTaken(event)) return;
      frame.current?.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`)?.click();
    }
    document.addEventListener("keydown", pressShortcut, true);
    return () => document.removeEventListener("keydown", pressShortcut, true);
  }, []);

  return (
    <Box
      data-cy={`eigenlens_${tab}`}
      role="tabpanel"
      aria-busy={waiting > 0 || isPaused}
      tabIndex={-1}
      ref={frame}
      sx={{
        flex: 1,
        minHeight: 0,
        overflow: "auto",
        outline: 0,
        display: "flex",
        flexDirection: "column",
      }}
    >
      <LinearProgress
        // A bar that is only hidden goes on moving, and keeps the browser drawing.
        variant={waiting ? "indeterminate" : "determinate"}
        value={0}
        sx={{
          position: "sticky",
          top: 0,
          height: 2,
          flexShrink: 0,
          zIndex: 3,
          visibility: waiting ? "visible" : "hidden",
        }}
      />
      {failure && (
        <Alert severity="error" action={<Button onClick={() => send()}>Try again</Button>}>
          {failure}
        </Alert>
      )}
      <Box sx={{ flex: 1, display: "grid", gridTemplateColumns: "minmax(0, 1fr)", p: 1.5 }}>
        <SendContext.Provider value={send}>
          <PausedContext.Provider value={isPaused}>
            {memory.page && <Draw widget={memory.page} />}
          </PausedContext.Provider>
        </SendContext.Provider>
      </Box>
      <Snackbar
        open={!!announcement}
        message={announcement}
        autoHideDuration={ANNOUNCED_MILLISECONDS}
        onClose={(_, reason) => reason === "timeout" && setAnnouncement(undefined)}
        sx={{ position: "absolute", mb: 4 }}
      />
    </Box>
  );
}
