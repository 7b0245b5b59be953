import { expect, test } from "vitest";
import { REQUESTS } from "../../../src/api/requests.ts";
import { schemaOf } from "../../../src/api/validate-params.ts";
import { ROUTES } from "../../../src/fronts/http/routes.ts";

const SETTINGS = "approve budget effort maxDepth model onLimit sandbox";
const VERDICTS = "allowTestChanges check protect review reviewRounds rounds";
const START = `${SETTINGS} ${VERDICTS} agent apply approvalTimeout base callerDepth close confirmCost contest cwd idempotencyKey name onBusy prompt reviews schema timeout worktree`;
const words = (text) => text.split(" ").toSorted();
const routeAt = (line) => ROUTES.find(({ method, path }) => `${method} ${path}` === line);

// A new option belongs in these lists only once someone has decided that the holder of a token may set it.
// `apply`, `base` and `reviews` are for the user's page. The core refuses them to a token.
test.for([
  ["POST /jobs", "start", `${START} conversation`],
  ["POST /conversations/{id}/jobs", "start", START],
  ["POST /preview", "start", `${START} conversation resume`],
  ["POST /jobs/{id}/resume", "start", `${SETTINGS} ${VERDICTS} approvalTimeout confirmCost prompt timeout`],
  ["POST /conversations", "create", `${SETTINGS} agent cwd name ref repo`],
  ["PATCH /conversations/{id}", "update", "agent approve effort model revoke title"],
  ["POST /approvals/{id}", "answer", "always answer reason"],
  ["GET /tree", "list", "under"],
])("%s takes the options that were picked for it, and refuses the rest of %s", ([line, method, open]) => {
  const { input } = routeAt(line);
  expect(Object.keys(input.shape).toSorted()).toEqual(words(open));

  const closed = Object.keys(schemaOf(method).shape).filter((name) => !words(open).includes(name));
  const { issues } = input.safeParse(Object.fromEntries(closed.map((name) => [name, "given"]))).error;
  expect(issues).toContainEqual(expect.objectContaining({ code: "unrecognized_keys", keys: closed }));
});

test("a named token gets only the requests that keep to its own jobs", () => {
  expect(
    Object.keys(REQUESTS)
      .filter((name) => REQUESTS[name].access.tokens)
      .toSorted(),
  ).toEqual(
    words(
      "start withdrawStart jobs jobPage events cancel close describe approvals answer listQuestions answerQuestion agents export receipt identity",
    ),
  );
});
