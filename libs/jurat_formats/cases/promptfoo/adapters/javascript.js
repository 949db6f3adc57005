// Calls an assertion that was imported from promptfoo, as a check of Jurat's.
const run = JSON.parse(require("fs").readFileSync(0, "utf8"));
const given = run.with;

async function load() {
  if (given.is_module) return import("data:text/javascript," + encodeURIComponent(given.code));
  const loaded = { exports: {} };
  new Function("module", "exports", "require", given.code)(loaded, loaded.exports, require);
  return loaded.exports;
}

function stop(why) {
  console.error(why);
  process.exit(2);
}

function resultOf(value) {
  const reason = `The assertion returned ${value}.`;
  if (typeof value === "boolean") return { pass: value, reason };
  if (typeof value === "number") {
    return { pass: given.threshold ? value >= given.threshold : value > 0, score: value, reason };
  }
  const types = [value?.pass, value?.score, value?.reason].map((part) => typeof part);
  if (types.join() === "boolean,number,string") return value;
  stop(`The assertion returned ${JSON.stringify(value)}, not a boolean, a number or {pass, score, reason}.`);
}

async function main() {
  const exported = await load();
  const assertion = given.function ? exported[given.function] : (exported.default ?? exported);
  const context = { prompt: run.prompt, vars: given.vars ?? {}, config: given.config };
  for (const key of ["test", "provider", "providerResponse", "logProbs", "trace"]) {
    Object.defineProperty(context, key, { get: () => stop(`Jurat has no context.${key}.`) });
  }
  try {
    const text = given.trim ? run.answer.trim() : run.answer;
    return resultOf(await assertion(given.parse ? JSON.parse(text) : text, context));
  } catch (error) {
    const isBadJson = error?.name === "SyntaxError" && /JSON/.test(error.message);
    if (isBadJson || error?.name === "AssertionError") return { pass: false, reason: String(error) };
    throw error;
  }
}

main().then(
  ({ pass, score, reason }) => {
    const result = { passed: pass, score: Math.min(100, Math.max(0, score * 100)), reason };
    process.stdout.write(`\n${JSON.stringify(result)}\n`, () => process.exit(0));
  },
  (error) => stop(String(error)),
);
