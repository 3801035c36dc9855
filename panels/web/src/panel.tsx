// The panel: a row of tabs, and the page of the open one.
import { Box, Tab, Tabs } from "@mui/material";
import React, { useState } from "react";
import { keepEnterFromApp } from "./app";
import { Page, redraw, showRun } from "./page";
import { SurveyLine } from "./survey";

// Kept outside React, since the App remounts a panel whenever its layout changes.
const opened: { tab?: string; set?: (tab: string) => void } = {};

function open(tab: string) {
  opened.tab = tab;
  opened.set?.(tab);
}

/** Turns to a tab, and to the run that has just been computed if there is one. */
export function showResult(tab: string, run?: string) {
  showRun(tab, run);
  open(tab);
}

type View = { tabs: [string, string][]; respond: string; survey: string };

export function Panel({ schema }: { schema: { view: View } }) {
  const { tabs, respond, survey } = schema.view;
  const [tab, setTab] = useState(opened.tab ?? tabs[0][0]);
  opened.set = setTab;
  return (
    <Box
      onKeyDown={keepEnterFromApp}
      sx={{ position: "absolute", inset: 0, display: "flex", flexDirection: "column" }}
    >
      <Tabs
        value={tab}
        variant="scrollable"
        aria-label="Eigenlens"
        sx={{ minHeight: 0, flexShrink: 0, borderBottom: 1, borderColor: "divider" }}
        onChange={(_, chosen) => open(chosen)}
      >
        {tabs.map(([name, label]) => (
          <Tab
            key={name}
            value={name}
            label={label}
            sx={{ textTransform: "none", fontSize: 14, minHeight: 38, minWidth: 0, px: 1.5, py: 0 }}
          />
        ))}
      </Tabs>
      <Page key={tab} {...{ tab, respond }} />
      <SurveyLine method={survey} onNewRun={() => redraw(tab)} />
    </Box>
  );
}
