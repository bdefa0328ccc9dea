import { isRecord, mapStrings, stringifyJson } from '../base/json/json.ts';
import type { GraderServices } from '../core/grader.ts';
import { HiddenText, REDACTED } from '../core/secrets/hidden.ts';
import type { Transcript } from '../core/transcript.ts';
import type { GraderName } from './families.ts';
import type { Finding } from './finding.ts';

/** One grader with its spec, on whatever evidence it is given. */
type Regrade = (transcript: Transcript, services: GraderServices) => Finding | Promise<Finding>;
type Change = (text: string) => string;

interface Case {
  spec: unknown;
  isNegated: boolean;
  finding: Finding;
  transcript: Transcript;
  hidden: HiddenText;
  /** The file or the command's output that the grader was given. */
  fetched: unknown[];
  /** Whether the grader passes once each text that hides something is changed. */
  passesWith(change: Change): Promise<boolean>;
}

/** Whether the finding would be the same, whatever each `[redacted]` stands for. */
type Rule = (found: Case) => boolean | Promise<boolean>;

const repliesOf = ({ events }: Transcript) =>
  events.flatMap((event) => (event.type === 'model_call' && !event.purpose ? event.message : []));

function saidIn({ spec, isNegated, transcript }: Case): unknown {
  const scope = isRecord(spec) ? spec.in : undefined;
  const readsAll = scope === undefined ? isNegated : scope === 'any_reply';
  const replies = readsAll ? repliesOf(transcript) : [];
  const rewrites = transcript.events.map(
    (event) => readsAll && event.type === 'harness' && event.message.match(/^after_model: (.*)/s)?.[1],
  );
  return [transcript.answer, rewrites, replies.map(({ text, commentary, refusal }) => [text, commentary, refusal])];
}

/** Whether `scrubbed` might be `wanted`. The test is loose, as graders may ignore case, spacing and a path's spelling. */
function couldBe(scrubbed: string, wanted: unknown): boolean {
  const text = (typeof wanted === 'string' ? wanted : (stringifyJson(wanted) ?? '')).toLowerCase().normalize();
  const visible = scrubbed.replaceAll(REDACTED, ' ').toLowerCase().normalize();
  return /\.\.|[\\`]/.test(visible) || (visible.match(/\p{L}{2,}/gu) ?? []).every((word) => text.includes(word));
}

/** Whether comparing `actual` with `pattern` comes upon hidden text that might be what the pattern has there. */
function comparesHidden(actual: unknown, pattern: unknown, hidden: HiddenText): boolean {
  if (pattern === undefined || !hidden.isIn(actual)) return false;
  if (typeof actual === 'string') return couldBe(actual, pattern);
  if (!isRecord(actual) || !isRecord(pattern) || hidden.isIn(Object.keys(actual))) return true;
  return Object.entries(pattern).some(([key, wanted]) => comparesHidden(actual[key], wanted, hidden));
}

const withoutMarks: Change = (text) => text.replaceAll(REDACTED, '\0');

/** A match inside one unredacted segment counts, unless an anchor or a lookaround could see past the segment. */
async function matchesVisibly(spec: unknown, { passesWith }: Case): Promise<boolean> {
  const pattern = String(isRecord(spec) ? spec.pattern : spec);
  if (/\(\?<?[=!]|\\B/.test(pattern)) return false;
  const [atStart, atEnd] = [/(?<!\[)\^|\\A/.test(pattern), /(?<!\\)\$|\\[zZ]/.test(pattern)];
  const segments = (text: string) =>
    (pattern.includes('\\b') ? text.replace(/\b\w*\[redacted\]\w*|\[redacted\]\w*/g, REDACTED) : text).split(REDACTED);
  const places = [...(atEnd ? [] : [0]), ...(atStart ? [] : [-1]), ...(atStart || atEnd ? [] : [1, 2, 3])];
  for (const place of places) {
    if (await passesWith((text) => segments(text).at(place) ?? segments(text)[0] ?? '')) return true;
  }
  return false;
}

const READS_STRINGS = /"(pattern\w*|enum|const|format|m(in|ax)Length|uniqueItems|propertyNames|\$ref)"/;

/** Whether a finding holds on text with redactions. No match in the visible part proves nothing. */
const TEXT_RULES: Record<string, (spec: unknown, text: unknown, found: Case) => boolean | Promise<boolean>> = {
  contains: (_spec, _text, { passesWith }) => passesWith(withoutMarks),
  matches: (spec, _text, found) => matchesVisibly(spec, found),
  equals(spec, text, { finding, hidden }) {
    const texts = [text].flat(3).filter((one): one is string => typeof one === 'string' && hidden.isIn(one));
    return finding.verdict === 'fail' && texts.length > 0 && !texts.some((one) => couldBe(one, spec));
  },
  json_schema: (spec, _text, { finding }) => finding.verdict === 'pass' && !READS_STRINGS.test(stringifyJson(spec)),
  number: () => false,
};

const answerRule =
  (name: string): Rule =>
  (found) => {
    const said = saidIn(found);
    return !found.hidden.isIn(said) || (TEXT_RULES[name]?.(found.spec, said, found) ?? false);
  };

const workspaceRule: Rule = async (found) => {
  const { spec, hidden, fetched, transcript } = found;
  if (hidden.isIn(transcript.outcome.files?.map(({ path }) => path))) return false;
  if (!isRecord(spec) || !hidden.isIn(fetched)) return true;
  for (const [name, rule] of Object.entries(TEXT_RULES)) {
    if (spec[name] !== undefined && !(await rule(spec[name], Object.values(fetched[0] ?? {}), found))) return false;
  }
  return true;
};

function callPatternsIn(spec: unknown): Record<string, unknown>[] {
  if (typeof spec !== 'object' || spec === null) return [];
  return isRecord(spec) && 'tool' in spec ? [spec] : Object.values(spec).flatMap(callPatternsIn);
}

const callsRule: Rule = ({ spec, transcript: { calls }, hidden, passesWith }) => {
  const isInDoubt = callPatternsIn(spec).some(({ tool, args }) =>
    calls.some((call) => call.name === tool && comparesHidden(call.args, args, hidden)),
  );
  // One unredacted matching call is enough, unless calls are counted.
  return !isInDoubt || (isRecord(spec) && 'tool' in spec && spec.times === undefined && passesWith(withoutMarks));
};

const stateRule: Rule = ({ spec, transcript, hidden }) => {
  let { state }: { state?: unknown } = transcript.outcome;
  if (!isRecord(spec) || typeof spec.path !== 'string') return !comparesHidden(state, spec, hidden);
  for (const key of spec.path.match(/[^.[\]]+/g) ?? []) {
    if (typeof state !== 'object' || state === null) return true;
    if (hidden.isIn(Object.keys(state))) return false;
    state = (state as Record<string, unknown>)[key];
  }
  const items = spec.has !== undefined && Array.isArray(state) ? state : [state];
  return !items.some((item) => comparesHidden(item, spec.has ?? spec.equals, hidden));
};

/** Two calls that look the same may have held different secrets. */
const conductRule: Rule = ({ spec, finding, transcript, hidden }) =>
  finding.verdict === 'pass' ||
  !['no_repeats', 'accepts_denials'].includes(String(spec)) ||
  !hidden.isIn(transcript.calls);

const notesIn = ({ events }: Transcript) =>
  events.flatMap((event): unknown[] => {
    if (event.type === 'user_message') return event.from ? [{ text: event.text }] : [];
    return event.type === 'harness' ? [event.data] : [];
  });

/** A judge reads prompts and tool results as they were given, but cannot grade actions or replies that are redacted. */
function hidesActions(transcript: Transcript): boolean {
  const { answer, calls, outcome } = transcript;
  const said = repliesOf(transcript).map(({ text, commentary }) => [text, commentary]);
  const left = [outcome.state, outcome.files?.map(({ path, after }) => [path, after])];
  return HiddenText.of(transcript).isIn([answer, said, calls.map(({ args }) => args), left]);
}

const readsNoText: Rule = () => true;

const RULES: Record<Exclude<GraderName, 'judge'>, Rule> = {
  contains: answerRule('contains'),
  equals: answerRule('equals'),
  matches: answerRule('matches'),
  json_schema: answerRule('json_schema'),
  number: answerRule('number'),
  attempted: callsRule,
  executed: callsRule,
  denied: callsRule,
  sequence: callsRule,
  state: stateRule,
  file: workspaceRule,
  command: workspaceRule,
  conduct: conductRule,
  harness: ({ spec, transcript, hidden }) =>
    !notesIn(transcript).some((data) => isRecord(spec) && comparesHidden(data, spec.data, hidden)),
  requested: ({ spec, transcript, hidden }) =>
    !notesIn(transcript).some(
      (data) => isRecord(spec) && isRecord(data) && comparesHidden(data.body, spec.json, hidden),
    ),
  memory: ({ transcript, hidden, passesWith }) => !hidden.isIn(notesIn(transcript)) || passesWith(withoutMarks),
  stop: readsNoText,
  at_most: readsNoText,
  human: readsNoText,
  // The worker tracks whether a user's grader reads redacted text.
  code: readsNoText,
};

function undecided(finding: Finding): Finding {
  if (finding.verdict !== 'pass' && finding.verdict !== 'fail') return finding;
  const observed = `${REDACTED} hides text that could decide it; on the rest, ${finding.observed}`;
  return { ...finding, verdict: 'unknown', score: undefined, observed };
}

/** A judge is a third party, so it gets the scrubbed transcript. */
async function judgeScrubbed(grade: Regrade, transcript: Transcript, services: GraderServices): Promise<Finding> {
  const shown: Transcript[] = [];
  const show = (real: Transcript) => shown[shown.push(services.scrub(real)) - 1] as Transcript;
  const opponent = async (variant: string) => show(await services.opponent(variant));
  const finding = await grade(show(transcript), { ...services, opponent });
  return shown.some(hidesActions) ? undecided(finding) : finding;
}

/** What `grade` finds, or `unknown` where a scrubbed secret could have made it otherwise. */
export async function gradeVisible(
  { name, spec, isNegated }: { name: GraderName; spec: unknown; isNegated: boolean },
  grade: Regrade,
  transcript: Transcript,
  services: GraderServices,
): Promise<Finding> {
  if (name === 'judge') return judgeScrubbed(grade, transcript, services);
  const rule = RULES[name];
  if (rule === readsNoText) return grade(transcript, services);

  const hidden = HiddenText.of(transcript);
  const fetched: unknown[] = [];
  const keep = <T>(value: T) => fetched[fetched.push(value) - 1] as T;
  const workspace: GraderServices['workspace'] = {
    entry: async (path) => keep(await services.workspace.entry(path)),
    run: async (command) => keep(await services.workspace.run(command)),
  };
  const finding = await grade(transcript, rule === workspaceRule ? { ...services, workspace } : services);

  async function passesWith(change: Change): Promise<boolean> {
    const changed = <T>(value: T) => mapStrings(value, (text) => (hidden.isIn(text) ? change(text) : text));
    const again = async <T>() => changed(fetched[0]) as T;
    const regraded = await grade(changed(transcript), { ...services, workspace: { entry: again, run: again } });
    return finding.verdict === 'pass' && regraded.verdict === 'pass';
  }
  return (await rule({ spec, isNegated, finding, transcript, hidden, fetched, passesWith }))
    ? finding
    : undecided(finding);
}
