// One line on the survey that runs in the background. It has the App take in each run as that is saved.

import { Alert, Box, Button, LinearProgress, Typography } from "@mui/material";
import React, { useEffect, useRef, useState } from "react";
import { useDatasetName, usePanelCall, useSchemaRefresh } from "./app";
import type { SurveyReply } from "./protocol";

const POLL_MILLISECONDS = 1000;

// Kept outside React, so that runs that are saved while the panel is closed are noticed when it opens.
let knownRevision: string | undefined;

export function SurveyLine({ method, onNewRun }: { method: string; onNewRun: () => void }) {
  const [survey, setSurvey] = useState<SurveyReply>();
  const call = usePanelCall<SurveyReply>();
  const refreshSchema = useSchemaRefresh();
  const latest = useRef({ call, onNewRun });
  latest.current = { call, onNewRun };

  async function ask(params: { paused?: boolean }) {
    const reply = await latest.current.call(method, params);
    setSurvey(reply);
    if (reply.revision !== knownRevision) {
      knownRevision = reply.revision;
      latest.current.onNewRun();
      await refreshSchema();
    }
    return reply;
  }

  useEffect(() => {
    let timer = 0;
    let isOpen = true;
    async function poll() {
      const reply = await ask({}).catch(() => undefined);
      if (isOpen && reply?.running !== false) timer = setTimeout(poll, POLL_MILLISECONDS);
    }
    poll();
    return () => {
      isOpen = false;
      clearTimeout(timer);
    };
  }, [useDatasetName()]);

  if (!survey?.text) return null;
  if (!survey.running) return <Alert severity="warning">{survey.text}</Alert>;
  return (
    <Box
      data-cy="eigenlens-survey"
      sx={{
        display: "flex",
        alignItems: "center",
        gap: 1.5,
        px: 1.5,
        pb: 0.5,
        borderTop: 1,
        borderColor: "divider",
      }}
    >
      <Typography noWrap title={survey.text} sx={{ flex: 1, fontSize: 12, color: "text.secondary" }}>
        {survey.paused && "Paused. "}
        {survey.text}
      </Typography>
      <LinearProgress
        variant="determinate"
        aria-label="Progress of the analysis"
        value={100 * (survey.done ?? 0)}
        sx={{ width: "20%" }}
      />
      <Button size="small" sx={{ textTransform: "none" }} onClick={() => ask({ paused: !survey.paused })}>
        {survey.paused ? "Resume" : "Pause"}
      </Button>
    </Box>
  );
}
