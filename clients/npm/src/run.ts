/**
 * One agent's run: what an adapter has to keep track of.
 *
 * An adapter says what came before a model request, what the response held, and when the run ended. It passes
 * generators, so that a message which it cannot read fails here, and fails open.
 */

import { randomUUID } from "node:crypto";
import { type ClientOptions, report } from "./client.js";
import { approval, type Event, turnEnd } from "./events.js";
import { failingOpen } from "./log.js";

export interface Options extends ClientOptions {
  /** Names the conversation. Without it, each run is a session with a random name. */
  session?: string;
  /** Names a subagent of the session. */
  agent?: string;
}

// The run that is each session's main agent now. Another, beside it or inside one of its tools, is a subagent: mixed
// into one history, their calls would pass for repeats.
const mainRuns = new Map<string, WeakRef<Run>>();
const abandoned = new FinalizationRegistry<string>((name) => mainRuns.get(name)?.deref() || mainRuns.delete(name));

export class Run {
  readonly session: string;
  /** A text is kept until a response shows that the model got it, as a request may fail and be made again. */
  private unheard: string | undefined;
  private agent: string | undefined;
  private inTurn = false;
  private unanswered = new Set<unknown>();
  /** What has been sent since the last response. */
  private told = new Set<string>();
  private lastWords: unknown[] = [];
  private isAborted = false;
  private wasSentBack = false;
  private sending: Promise<string | undefined> | undefined;

  constructor(
    private readonly host: string,
    private readonly options: Options,
  ) {
    this.session = String(options.session || randomUUID());
    abandoned.register(this, this.session);
  }

  /** `news` follows the last response in the request. Gives the text for the model, if there is one. */
  async request(news: Iterable<Event>): Promise<string | undefined> {
    const events = failingOpen("read a request", () => this.untold([...news])) ?? [];
    this.unheard = (await this.send(events, true)) ?? this.unheard;
    return this.unheard;
  }

  /**
   * With `endsTurn`, a response that leaves no call to be answered is the last. With `canContinue` it is too, unless
   * this gives a text. The adapter then asks the model once more.
   */
  async response(said: Iterable<Event>, { endsTurn = false, canContinue = false } = {}): Promise<string | undefined> {
    const step = randomUUID();
    const events = failingOpen("read a response", () => [...said].map((event) => ({ ...event, step }))) ?? [];
    this.unheard = undefined;
    this.told.clear();
    this.unanswered = ids(events, "tool_call");
    this.answer(events);
    const isLast = events.length > 0 && !this.unanswered.size;
    // Whatever a server says, the agent goes back only once.
    if (isLast && canContinue && !this.wasSentBack) return this.offerToContinue(events);
    await (isLast && endsTurn ? this.finish([...events, turnEnd()]) : this.send(events));
    return undefined;
  }

  /**
   * However the run ended, so that the silence is no stall. `news` has results that no request followed.
   * With `mayResume`, calls that are left open wait for the user. Ending that turn would cost it its STOP.
   */
  async end(news: Iterable<Event> = [], { mayResume = false, ending = turnEnd() } = {}): Promise<void> {
    const isAwaited = (event: Event) => "call_id" in event && this.unanswered.has(event.call_id);
    const events = failingOpen("read the last results", () => [...news].filter(isAwaited)) ?? [];
    this.answer(events);
    // A subagent whose name was made up will not be heard of again.
    const waiting = mayResume && this.agent === this.options.agent ? [...this.unanswered] : [];
    const closing = waiting.length ? waiting.map((id) => approval(id, "requested")) : [ending];
    if (events.length || this.inTurn) await this.finish([...events, ...closing]);
  }

  /** A step that was under way may still be told of, and must not open the turn again. */
  abort(): Promise<void> {
    const ended = this.end([], { ending: { type: "turn_end", aborted: true } });
    this.isAborted = true;
    return ended;
  }

  async send(events: Event[], canInject = false): Promise<string | undefined> {
    if (!events.length || this.isAborted) return undefined;
    if (!this.inTurn) this.agent = this.options.agent ?? this.takePlace();
    this.inTurn = true;
    const start: Event = { type: "session_start", host: this.host, cwd: failingOpen("find the folder", process.cwd) };
    const stamped = events.map((event) => ({ agent: this.agent, ts: Date.now(), ...event }));
    // One at a time, so that an end does not overtake what came before it.
    const post = () => report(this.session, [start, ...stamped], { ...this.options, canInject });
    this.sending = this.sending?.then(post) ?? post();
    return this.sending;
  }

  private async offerToContinue(events: Event[]): Promise<string | undefined> {
    this.unheard = await this.send([...events, { type: "turn_end", can_continue: true }], true);
    if (this.unheard) this.wasSentBack = true;
    else this.leaveTurn();
    return this.unheard;
  }

  private async finish(events: Event[]): Promise<void> {
    const sent = this.send(events);
    this.leaveTurn();
    await sent;
  }

  private leaveTurn(): void {
    this.inTurn = false;
    this.wasSentBack = false;
    this.unheard = undefined;
    this.told.clear();
    if (mainRuns.get(this.session)?.deref() === this) mainRuns.delete(this.session);
  }

  /** Nothing for the main agent, else a subagent's name. */
  private takePlace(): string | undefined {
    if (mainRuns.get(this.session)?.deref()) return randomUUID().slice(0, 13);
    mainRuns.set(this.session, new WeakRef(this));
    return undefined;
  }

  private answer(events: Event[]): void {
    for (const id of ids(events, "tool_result")) this.unanswered.delete(id);
  }

  private untold(all: Event[]): Event[] {
    const words = all.filter((event) => event.type === "user_message").map((event) => event.text);
    // Results before the user's words are an earlier run's, which the server has or never needed.
    const isOld = (event: Event) => "call_id" in event && !this.unanswered.has(event.call_id);
    const news = words.length && !this.inTurn ? all.filter((event) => !isOld(event)) : all;
    const decided = ids(news, "approval");
    const events = news.flatMap((event): Event[] => {
      const isUsers = event.type === "user_message";
      if (this.told.has(key(event)) || (isUsers && event.text === this.unheard)) return [];
      if (isUsers && this.inTurn && ["", ...this.lastWords].includes(event.text)) {
        // A prompt's template ends every request so. Taken for the user, it would excuse any loop.
        return [{ ...event, synthetic: true }];
      }
      // A run that begins with a result was paused, and someone has let the call through.
      const isGranted = event.type === "tool_result" && !this.inTurn && !decided.has(event.call_id);
      return isGranted ? [approval(event.call_id, "granted"), event] : [event];
    });
    for (const event of news) this.told.add(key(event));
    if (words.length) this.lastWords = words;
    this.answer(news);
    return events;
  }
}

function ids(events: Event[], type: Event["type"]): Set<unknown> {
  return new Set(events.filter((event) => event.type === type).map((event) => event.call_id));
}

function key(event: Event): string {
  return JSON.stringify([event.type, event.call_id, event.text]);
}
