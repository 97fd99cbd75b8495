// Repeats a call through the npm client, within a span, and prints that span's ids.

import { trace } from "@opentelemetry/api";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const { report } = await import(process.argv[2]);
new NodeTracerProvider().register();
await trace.getTracer("hotel").startActiveSpan("turn", async (span) => {
  const call = { type: "tool_call", tool: "book", input: { room: 7 } };
  await report("trip", Array(5).fill(call), { canInject: true, timeoutMs: 9000 });
  console.log(span.spanContext().traceId, span.spanContext().spanId);
});
