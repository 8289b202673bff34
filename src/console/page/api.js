// The token lives in sessionStorage, which belongs to one tab and, unlike a cookie, to one port.

export class Failure extends Error {
  /** @param {Trouble} trouble */
  constructor(trouble) {
    super(trouble.reason);
    this.trouble = trouble;
  }
}

/** @param {string} code @param {string} reason @param {string} remedy */
const failure = (code, reason, remedy) => new Failure({ code, reason, remedy, denied: false });

/** @param {unknown} error @returns {Trouble} */
export function troubleOf(error) {
  return (error instanceof Failure ? error : failure("internal", String(error), "Reload the page.")).trouble;
}

/**
 * @template {keyof Answers} V
 * @param {V} verb @param {object} [terms]
 * @returns {Promise<Answers[V]>}
 */
export async function call(verb, terms = {}) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`/api/${verb}`, { method: "POST", headers, body: JSON.stringify(terms) }).catch(() => {
    throw failure("no_console", "The console's process does not answer.", "Run `sealbus console` again, and open its link.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw failure("signed_out", "This tab is not signed in.", "Open a new link.");
  if (response.headers.get("content-type") === "application/json") throw new Failure(await response.json());
  throw failure("refused", (await response.text()).trim(), "");
}

/** Trades the ticket in a link for the token, and takes it out of the address bar. */
export async function signIn() {
  const ticket = /^#ticket=(\w+)$/.exec(location.hash)?.[1];
  if (!ticket) return;
  history.replaceState(null, "", "/");
  // A spent ticket leaves the tab as it was, signed in or not.
  await call("enter", { ticket }).then(({ token }) => sessionStorage.setItem("token", token), () => {});
}
