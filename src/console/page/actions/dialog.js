import { troubleOf } from "../api.js";
import { fill, h } from "../dom.js";
import { refresh } from "../live.js";
import { button, problem } from "../parts.js";

/** Asks before anything changes. The safe button has the focus, and a failure is shown in place. */
export class Dialog {
  #title = h("h2", { id: "dialog-title" });
  #body = h("div.stack");
  #trouble = h("div");
  #cancel = button("Cancel", () => this.#element.close());
  #footer = h("footer.actions", this.#cancel);
  #element = h("dialog", { "aria-labelledby": "dialog-title" }, this.#title, this.#body, this.#trouble, this.#footer);

  /** @param {string} title @param {Child[]} body */
  constructor(title, ...body) {
    this.#element.addEventListener("close", () => this.#element.remove());
    document.body.append(this.#element);
    this.#element.showModal();
    this.#show(title, body);
  }

  /**
   * Adds the button that does it. Unless `act` calls `conclude`, the dialog then closes.
   * @param {string} label @param {"primary" | "danger"} tone @param {() => Promise<unknown>} act
   */
  offer(label, tone, act) {
    const confirm = button(label, async () => {
      confirm.disabled = this.#body.inert = true;
      fill(this.#trouble);
      fill(this.#cancel, "Close");
      try {
        await act();
        if (confirm.isConnected) this.#element.close();
      } catch (error) {
        // Whoever closed it meanwhile must still hear of this.
        if (this.#element.open) fill(this.#trouble, problem(troubleOf(error)));
        else complain(error);
        this.#cancel.focus();
      }
      confirm.disabled = this.#body.inert = false;
      refresh();
    }, tone);
    this.#footer.append(confirm);
    return confirm;
  }

  /** Replaces the question with what came of it. @param {string} title @param {Child[]} body */
  conclude(title, ...body) {
    fill(this.#footer, this.#cancel);
    this.#show(title, body);
  }

  /** @param {string} title @param {Child[]} body */
  #show(title, body) {
    fill(this.#title, title);
    fill(this.#body, body);
    this.#cancel.focus();
  }
}

/** @param {unknown} error */
export function complain(error) {
  new Dialog("").conclude("That did not work", problem(troubleOf(error)));
}

addEventListener("hashchange", () => document.querySelector("dialog")?.close());
