// The data that `qmpi-cli` puts into a page. Most of it is the JSON report of docs/formats.md.

interface Site {
  function: string;
  file: string | null;
  line: number | null;
  path: string | null;
  symbol: string | null;
  address: string | null;
  via: string | null;
  region: string | null;
}
interface Totals {
  calls: number;
  bytes: number;
  seconds: number;
}
interface Spread {
  min: number;
  mean: number;
  max: number;
  max_rank: number;
}
interface Stats extends Totals {
  per_rank: Record<keyof Totals, Spread>;
}
interface Bucket {
  min_bytes: number;
  max_bytes: number;
}
interface SourceFrame {
  symbol: string | null;
  file: string | null;
  line: number | null;
  object: string | null;
}
interface TreeRow extends SourceFrame, Totals {
  depth: number;
}
interface Region {
  entries: number;
  seconds: number;
  seconds_per_rank: Spread;
  mpi: Totals;
  bytes_sent: number;
  bytes_received: number;
  functions: Record<string, Totals>;
}
interface RankTime {
  rank: number;
  seconds: number;
  mpi_seconds: number;
  waiting_seconds?: number;
  startup_seconds: number;
  shutdown_seconds: number;
}
interface Efficiency {
  mpi_share: Spread;
  load_balance: number;
  communication_efficiency: number;
  busiest_rank: number;
  startup_seconds: number;
  shutdown_seconds: number;
}
interface Accesses {
  calls: number;
  bytes: number;
}
interface MpiFile {
  path: string;
  bytes_read: number;
  bytes_written: number;
  calls: number;
  seconds: number;
  bytes_per_second: number;
  collective: Accesses;
  independent: Accesses;
  sizes: (Bucket & { messages: number })[];
}
type Values = Record<string, Spread & { samples: number; imbalance: number }>;

interface Profile extends Efficiency {
  tool: "profile";
  name: string;
  functions: Record<string, Stats & { sizes: (Bucket & { messages: number })[] }>;
  lines: (Site & Stats)[];
  sites: (Site & Stats)[];
  paths: (Totals & { function: string; frames: SourceFrame[] })[];
  communicators: (Totals & { name: string; size: number })[];
  files: MpiFile[];
  sizes: (Bucket & { sent: number; received: number; collective: number })[];
  call_tree: TreeRow[];
  regions: Record<string, Region>;
  region_tree: (Region & { path: string[] })[];
  values: Values;
  rank_times: RankTime[];
}

interface Amount {
  messages: number;
  bytes: number;
}
interface Pairs {
  count: number;
  total: Amount;
  heaviest: (Amount & { from: number; to: number })[];
  ranks_per_cell: number;
  cells: [from: number, to: number, messages: number, bytes: number][];
}
interface Traffic {
  pairs: Pairs;
  one_sided: Pairs;
  collectives: Record<string, { calls: number; bytes_sent: number; bytes_received: number }>;
  outside: Amount;
}
interface Matrix {
  tool: "matrix";
  name: string;
  all: Traffic;
  regions: Record<string, Traffic>;
  values: Values;
}

interface Trace extends Efficiency {
  tool: "trace";
  name: string;
  calls: number;
  messages: number;
  truncated: boolean;
  mpi_seconds: number;
  waiting_seconds: number;
  waiting_by_kind: Record<string, number>;
  unpaired_ranks?: number[];
  unpaired_messages?: number;
  waits: (Site & { kind: string; seconds: number; ranks: number[]; for_rank: number; for_rank_seconds: number })[];
  causes: (Site & { rank: number; in_call: boolean; seconds: number; direct_seconds: number })[];
  critical_path: { seconds: number; imbalance_seconds: number; ranks: { rank: number; seconds: number }[] } | null;
  rank_times: RankTime[];
  values: Values;
}

interface Finding extends Site {
  kind: string;
  ranks: number[];
  count: number;
  severity: "error" | "warning";
  message: string;
  rule: string | null;
  other: Site | null;
}
interface Check {
  tool: "check";
  name: string;
  findings: Finding[];
  suppressed: number;
}
interface Watchdog {
  tool: "watchdog";
  name: string;
  alarm: boolean;
}
interface ToolTable {
  name: string;
  key_title: string;
  titles: string[];
  rows: { key: string; sums: number[]; per_rank: Spread[] }[];
}
interface ToolTables {
  tool: "tables";
  name: string;
  tables: ToolTable[];
}
type Instance = Profile | Matrix | Trace | Check | Watchdog | ToolTables;

interface Process {
  rank: number;
  host: string;
  cpus: string | null;
  cpu_seconds: number | null;
  peak_bytes: number | null;
  queued_seconds: number | null;
}
interface Group extends Site {
  ranks: number[];
  state: string;
  waiting: string;
  seconds: number;
}
interface Run {
  path: string;
  program: string;
  mpi: string;
  started: string;
  user: string | null;
  job: string | null;
  directory: string | null;
  settings: Record<string, string>;
  hosts: string[];
  seconds: number;
  state: "finished" | "running" | "unfinished";
  times: (Efficiency & { instance: string; recorded_seconds: number }) | null;
  selected_ranks?: number[];
  incomplete_ranks: number[];
  absent_ranks: number[];
  problems: string[];
  notes: string[];
  headlines: string[];
  processes: Process[];
  status?: { groups: Group[]; cycle: number[] };
}

/** In nanoseconds from the start of the trace. */
interface Stretch {
  start: number;
  end: number;
}
interface TimelineData {
  name: string;
  length: number;
  window: Stretch;
  detail_until: number;
  calls: number;
  /** `counts` are those of the lane's calls, waits, visits to regions, operations and gaps. */
  lanes: { rank: number; thread: number; counts: number[] }[];
  /** The trace was off at times that it did not note. */
  has_unmarked_pauses: boolean;
  sites: Site[];
  regions: string[];
  grid: { lanes_per_row: number; columns: number; full: number };
  columns: string;
}

type TextOrNull = string | null;
type RankLine = [
  rank: number,
  function: string,
  file: TextOrNull,
  line: number | null,
  address: TextOrNull,
  via: TextOrNull,
  calls: number,
  bytes: number,
  seconds: number,
];

interface ReportData {
  kind: "report";
  ranks: number;
  complete: boolean;
  command: string;
  run: Run;
  /** One for each headline. */
  evidence: { in: "status" | "findings" | "ranks" | "waiting" | "lines"; place?: string | null }[];
  instances: Instance[];
  /** By instance. A large profile has none. */
  rank_lines: Record<string, RankLine[] | undefined>;
  /** By path. It is null without `--source`. */
  sources: Record<string, { text: string; is_newer: boolean } | undefined> | null;
  omissions: string[];
  timelines: TimelineData[];
}

interface Figures extends Totals {
  rank_seconds: number;
  line?: number;
}
interface Change {
  old: Figures | null;
  new: Figures | null;
  change_seconds: number;
}
interface DiffData {
  kind: "diff";
  sentences: string[];
  diff: {
    seconds: { old: number; new: number };
    change_percent: number;
    speedup: number;
    lines: (Site & Change)[];
    regions: (Change & { name: string })[];
    functions: (Change & { name: string })[];
    tables: { table: string; key: string; column: string; old: number | null; new: number | null }[];
  };
}

type PageData = ReportData | DiffData;

/** What can stand inside an element. A string is always text. */
type Content = Node | string | null | undefined | false | Content[];
/** New values for the address. Null takes one out. */
type Changes = Record<string, string | number | null>;
interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** One tab of the page. */
interface View<Data = ReportData> {
  id: string;
  title: string;
  /** Whether the run has anything for it. */
  exists(data: Data): boolean;
  render(data: Data): Content;
}

interface Column<Row> {
  title: string;
  /** What is sorted and copied. */
  value(row: Row): string | number | null | undefined;
  /** How a number is written. A column without it holds text. */
  format?(value: number): string;
  /** What the cell shows in the place of its value. */
  show?(row: Row): Content;
  /** It follows the title in CSV. */
  unit?: string;
}
