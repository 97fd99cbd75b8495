/**
 * One POST, under one deadline.
 *
 * Not `fetch`: frameworks replace it, and it may follow a proxy variable, which events that hold prompts must not.
 */

import http from "node:http";
import https from "node:https";

// More than the verdicts of the largest batch.
const REPLY_BYTES = 16 << 20;

export interface Reply {
  status: number | undefined;
  body: string;
}

/** What `@opentelemetry/api` registers for its own copies to share, as far as it is needed here. */
interface Tracing {
  context?: { active(): unknown };
  propagation?: { inject(context: unknown, carrier: Headers, setter: { set: typeof setHeader }): void };
}
type Headers = Record<string, string>;

function setHeader(carrier: Headers, name: string, value: string): void {
  if (name === "traceparent") carrier[name] = value;
}

/** Names the caller's span, if it traces with OpenTelemetry, so that an exported STOP is tied to it. */
function traceHeader(): Headers {
  const tracing: Tracing | undefined = Reflect.get(globalThis, Symbol.for("opentelemetry.js.api.1"));
  const header: Headers = {};
  if (tracing?.context) tracing.propagation?.inject(tracing.context.active(), header, { set: setHeader });
  return header;
}

/** Rejects on any failure, and at `deadline` on the clock of `performance`. */
export async function post(url: URL, token: string | undefined, body: string, deadline: number): Promise<Reply> {
  const headers = {
    "Content-Type": "application/json",
    ...(token && { Authorization: `Bearer ${token}` }),
    ...traceHeader(),
  };
  const signal = AbortSignal.timeout(Math.ceil(deadline - performance.now()));
  const { request } = url.protocol === "https:" ? https : http;
  const reply = await new Promise<http.IncomingMessage>((resolve, reject) => {
    request(url, { method: "POST", headers, signal, agent: false }, resolve)
      .on("error", reject)
      // A reply that switches protocols brings only this.
      .on("close", () => reject(new Error("the connection closed")))
      .end(body);
  });
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of reply) {
    bytes += chunk.length;
    if (bytes > REPLY_BYTES) throw new Error("the reply is too long");
    chunks.push(chunk);
  }
  return { status: reply.statusCode, body: Buffer.concat(chunks).toString() };
}
