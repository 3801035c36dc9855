// The panel: a row of tabs, and the page of the open one.
import { Box, Tab, Tabs } from "@mui/material";
import React, { useState } from "react";
import { keepEnterFromApp } from "./app";
import { Page, redraw, showRun } from "./page";
import { SurveyLine } from "./survey";

// The open tab outlasts a reload, and the App's remounting of a panel whenever its layout changes.
const STORED_TAB = "eigenlens-tab";
let showTab: ((tab: string) => void) | undefined;

function open(tab: string) {
  sessionStorage.setItem(STORED_TAB, tab);
  showTab?.(tab);
}

/** Turns to a tab, and to the run that has just been computed if there is one. */
export function showResult(tab: string, run?: string) {
  showRun(tab, run);
  open(tab);
}

type View = { tabs: [string, string][]; respond: string; survey: string };

export function Panel({ schema }: { schema: { view: View } }) {
  const { tabs, respond, survey } = schema.view;
  const [tab, setTab] = useState(sessionStorage.getItem(STORED_TAB) ?? tabs[0][0]);
  showTab = setTab;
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
      <Page key={tab} {...{ tab, respond }} onTurn={showResult} />
      <SurveyLine method={survey} onNewRun={() => redraw(tab)} />
    </Box>
  );
}
