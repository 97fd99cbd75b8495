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

/** Rejects on any failure, and at `deadline` on the clock of `performance`. */
export async function post(url: URL, token: string | undefined, body: string, deadline: number): Promise<Reply> {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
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
