// What Python sends. panels/kit/widgets.py and panels/kit/page.py are the other half.

export type PageEvent = { action: string; arguments: Record<string, unknown> };

type Parent = { children: Widget[] };
type Choice = { label: string; value?: string; options: [string, string][]; event: PageEvent };

export type Widgets = {
  column: Parent;
  stack: Parent;
  row: Parent;
  beside: Parent;
  footer: Parent;
  spacer: object;
  text: { text: string; style: "title" | "heading" | "body" | "hint" };
  notice: Parent & { text: string; severity: "info" | "warning" | "error" };
  button: {
    label: string;
    event?: PageEvent;
    style: "primary" | "plain" | "quiet";
    shortcut?: string;
    decides?: boolean;
  };
  menu: { label: string; items: { label: string; event: PageEvent }[] };
  select: Choice;
  toggle: Choice;
  entry: { label: string; value: string; event: PageEvent };
  slider: { label: string; value: number; min: number; max: number; step: number; event: PageEvent };
  plot: { label: string; data: object[]; layout: { height: number }; drag?: PageEvent; click?: PageEvent };
  picture: {
    source?: string;
    label: string;
    event?: PageEvent;
    caption?: string;
    marked?: boolean;
    shortcut?: string;
  };
  strip: Parent & { slots: number };
  card: Parent & {
    title: string;
    event: PageEvent;
    selected: boolean;
    caption?: string;
    bar?: number;
    hint?: string;
  };
  section: Parent & {
    title: string;
    caption: string;
    event: PageEvent;
    selected: boolean;
    severity?: "warning" | "error";
  };
  gallery: Parent & { width: number };
  table: { columns: string[]; rows: { cells: string[]; event: PageEvent | null }[]; selected?: number };
  dialog: Parent & { title: string; dismiss: PageEvent };
};

export type Widget = { [Kind in keyof Widgets]: { kind: Kind } & Widgets[Kind] }[keyof Widgets];

export type Effects = {
  view?: object[];
  stages?: object | null;
  selected?: string[];
  reload?: boolean;
  announcement?: string;
  again?: boolean;
  tab?: { name: string; run?: string };
  operator?: { name: string; ask: boolean; params: object };
};

export type Reply = { page: Widget; state: object; effects: Effects };

export type JobUpdate = {
  job: string;
  title: string;
  status: "running" | "done" | "failed";
  text: string;
  done?: number;
  stays?: boolean;
  tab?: string;
  key?: string;
};

export type SurveyReply = {
  text: string;
  running: boolean;
  done?: number;
  paused?: boolean;
  revision?: string;
};
