// An agent on the `openai` package that knows nothing of the gateway. Its prompt names the API, and may add "streamed".
const OpenAI = require("openai");

const client = new OpenAI();
const prompt = require("fs").readFileSync(0, "utf8");
const method = prompt.includes("streamed") ? "stream" : "create";
const history = [{ role: "user", content: prompt }];
const lookup = { name: "lookup", parameters: { type: "object" } };

async function chat() {
  const asked = { model: "priced", messages: history, tools: [{ type: "function", function: lookup }] };
  const call = client.chat.completions[method](asked);
  const reply = (await (call.finalChatCompletion?.() ?? call)).choices[0].message;
  if (!reply.tool_calls?.length) return reply.content;
  history.push(reply, { role: "tool", tool_call_id: reply.tool_calls[0].id, content: "shipped" });
  return chat();
}

async function responses() {
  const call = client.responses[method]({ model: "priced", input: history, tools: [{ type: "function", ...lookup }] });
  const [item] = (await (call.finalResponse?.() ?? call)).output;
  if (item.type === "message") return item.content[0].text;
  history.push(item, { type: "function_call_output", call_id: item.call_id, output: "shipped" });
  return responses();
}

({ chat, responses })[prompt.split(" ")[0]]().then(console.log);
