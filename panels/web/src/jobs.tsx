// A card for each running operator, with its progress and a way to cancel it.

import React, { useSyncExternalStore } from "react";
import { closeExecutingDialog, runOperator } from "./app";
import { showResult } from "./panel";
import type { JobUpdate } from "./protocol";

const SECONDS_SHOWN = 8;

let jobs: Record<string, JobUpdate> = {};
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function replace(next: typeof jobs) {
  jobs = next;
  listeners.forEach((listener) => listener());
}

function dismiss(id: string) {
  const { [id]: _, ...rest } = jobs;
  replace(rest);
}

export function showJob(update: JobUpdate) {
  if (jobs[update.job] && jobs[update.job].status !== "running") return; // A late progress message.
  if (!jobs[update.job]) closeExecutingDialog();
  replace({ ...jobs, [update.job]: update });
  if (update.tab) showResult(update.tab, update.key);
  if (update.status === "done" && !update.stays) setTimeout(() => dismiss(update.job), SECONDS_SHOWN * 1000);
}

// The cards live outside the App's React tree, so they take its theme from its CSS variables.
const colour = (name: string) => `var(--fo-palette-${name})`;

function JobCard({ job, title, status, text, done = 0 }: JobUpdate) {
  const running = status === "running";
  return (
    <div
      role={status === "failed" ? "alert" : "status"}
      data-cy="eigenlens-job"
      data-status={status}
      style={{
        display: "grid",
        gap: 8,
        padding: 12,
        overflowWrap: "anywhere",
        background: colour("background-level2"),
        border: `1px solid ${colour(status === "failed" ? "error-main" : "divider")}`,
        borderRadius: 6,
        boxShadow: "0 4px 16px #0006",
      }}
    >
      <div style={{ display: "flex", justifyContent: "space-between", alignItems: "center" }}>
        <b>{title}</b>
        <button
          onClick={() => (running ? runOperator("cancel", { job }) : dismiss(job))}
          style={{
            font: "inherit",
            border: 0,
            cursor: "pointer",
            background: "none",
            color: colour("primary-main"),
          }}
        >
          {running ? "Cancel" : "Close"}
        </button>
      </div>
      <div
        style={{ color: colour("text-secondary"), whiteSpace: "pre-line", maxHeight: 200, overflow: "auto" }}
      >
        {text}
      </div>
      {running && (
        <div
          role="progressbar"
          aria-valuenow={Math.round(100 * done)}
          style={{ background: colour("divider") }}
        >
          <div
            style={{ width: `${100 * done}%`, minWidth: 4, height: 4, background: colour("primary-main") }}
          />
        </div>
      )}
    </div>
  );
}

export function JobCards() {
  const shown = useSyncExternalStore(subscribe, () => jobs);
  const place = { position: "fixed", left: 16, bottom: 16, width: 340, zIndex: 100000 } as const;
  return (
    <div style={{ ...place, display: "grid", gap: 8, fontSize: 14, color: colour("text-primary") }}>
      {Object.values(shown).map(({ key: _, ...update }) => (
        <JobCard key={update.job} {...update} />
      ))}
    </div>
  );
}
