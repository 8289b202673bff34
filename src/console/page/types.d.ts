// The parts of the broker's answers that the page reads. docs/protocol.md leads to each in full.

declare const d3: typeof import("d3-hierarchy") & typeof import("d3-selection") & typeof import("d3-zoom");

type Child = Node | string | number | false | null | undefined | Child[];
type View = (parameters: string[], signal: AbortSignal) => Child;

interface Trouble {
  code: string;
  reason: string;
  remedy: string;
  denied: boolean;
}

/** What a trace's nodes and the audit's rows have in common. */
interface Entry {
  id: string;
  time: string;
  type?: string;
  tool?: string;
  topic?: string;
  verb?: string;
  verdict: string;
  code?: string;
  reason?: string;
  rule?: string;
  outcome?: string;
  executor?: string;
  source?: string;
  session?: string;
  taint?: string[];
  size?: number;
  payload?: string;
  payload_base64?: string;
  erased?: boolean;
  stated_reason?: string;
}

interface TrailRow extends Entry {
  kind: string;
  agent: string;
  arguments?: string;
}

interface TraceNode extends Entry {
  sender: string;
  matches?: string[];
  excerpt?: string;
  read_by?: string[];
  breach?: boolean;
}

interface TraceEdge {
  from: string;
  to: string;
  kind: string;
  tags: string[];
}

interface Trace {
  root: string;
  direction: "up" | "down";
  nodes: TraceNode[];
  edges: TraceEdge[];
  truncated: boolean;
}

interface Alert {
  id: string;
  kind: string;
  severity: string;
  summary: string;
  agent: string | null;
  agents: string[];
  stem: string;
  input: string | null;
  messages: string[];
  measures: { name: string; seen: number; usual: number }[];
  count: number;
  last: string;
  acknowledged: string | null;
}

interface Key {
  id: string;
  agent: string;
  state: string;
  added: string;
  expires: string | null;
}

interface ListedAgent {
  name: string;
  role: string;
  trust: number;
  quarantined: boolean;
  exposure: string[];
}

interface Agent {
  name: string;
  role: string | null;
  memory: string | null;
  quarantine: { since: string; reason: string; automatic: boolean } | null;
  trust: {
    score: number;
    full_at: string | null;
    changes: { time: string; cause: string; count: number; lost: number; message: string }[];
  };
  exposure: { tag: string; message: string; source: string }[];
  keys: Key[];
}

interface Hold {
  id: string;
  digest: string;
  sender: string;
  tool?: string;
  taint: string[];
  withheld?: boolean;
  arguments?: string;
  stated_reason?: string;
  reason: string;
  rule: string;
  expires: string;
  origins: { tag: string; message: string; sender: string; source: string | null }[];
  attachments?: { id: string; sender: string; taint: string[]; withheld?: boolean; payload?: string }[];
}

interface Recall {
  recall: string;
  state: string;
  time: string;
  what: string;
  message?: string;
  source?: string;
  key?: string;
}

interface Radius extends Recall {
  counts: Record<string, number>;
  agents?: { name: string; role: string; read: number; sent: number; exposed: boolean }[];
  cancelled?: TraceNode[];
  executed?: TraceNode[];
  stores?: { store: string; key: string }[];
  truncated: boolean;
}

interface News {
  name: string;
  approver?: string;
  notices?: number;
  trouble?: Trouble;
  trails: Record<string, { rows: TrailRow[]; next: number; skipped: string | null; error: Trouble | null }>;
}

/** The answer to each verb. */
interface Answers {
  enter: { token: string };
  link: object;
  live: News;
  csv: { text: string; cut_at?: string };
  trace: Trace;
  "alerts.list": { alerts: Alert[]; omitted: number };
  "alerts.acknowledge": object;
  "agent.list": { agents: ListedAgent[] };
  "agent.show": Agent;
  "agent.quarantine": object;
  "agent.release": object;
  "key.list": { keys: Key[] };
  holds: { holds: Hold[]; count: number };
  approve: object;
  reject: object;
  recall: Radius;
  "recall.list": { recalls: Recall[] };
  "recall.preview": Radius;
  "recall.show": Radius;
  "recall.lift": object;
  recover: { recovered: string[]; remaining: { name: string; state: string }[] };
}
