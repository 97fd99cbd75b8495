import { type Event, turnEnd } from "./events.js";
import { news, said } from "./formats.js";
import { failingOpen } from "./log.js";
import { type Options, Run } from "./run.js";

/** Watches a loop of your own over Chat Completions, OpenAI's Responses or Anthropic's Messages. No method rejects. */
export class Session {
  private readonly run: Run;
  private messages: readonly object[] = [];

  constructor(options: Options = {}) {
    this.run = new Run("node", options);
  }

  get session(): string {
    return this.run.session;
  }

  /** Reports what follows the last response in `messages`. A text for the model is appended, and returned. */
  async beforeModel(messages: object[]): Promise<string | undefined> {
    this.messages = messages;
    const text = await this.run.request(news(messages));
    failingOpen("add its text", () => {
      // When a request is made again, it is there already.
      const last: { content?: unknown } | undefined = messages.at(-1);
      if (text && last?.content !== text) messages.push({ role: "user", content: text });
    });
    return text;
  }

  /**
   * Reports the API's whole reply. One without calls ends the turn.
   *
   * With `canContinue`, it may give a STOP instead, once in a turn. Then keep the reply from the user, add it to the
   * messages, and go round again: `beforeModel` adds the STOP.
   */
  afterModel(reply: object, { canContinue = false } = {}): Promise<string | undefined> {
    return this.run.response(said(reply), { endsTurn: true, canContinue });
  }

  /** Reports what the messages do not show, such as an approval. */
  async report(...events: Event[]): Promise<void> {
    await this.run.send(events);
  }

  /**
   * Ends the turn of a loop that is left in another way, so that the silence is no stall. Pass the error that ended it,
   * if one did. `await using` calls this too, but knows of no error.
   */
  async end(error?: unknown): Promise<void> {
    await this.run.end(news(this.messages), { ending: turnEnd(error) });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.end();
  }
}
