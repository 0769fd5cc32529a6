// A review as its reviewer sees it: what the service has stored, with the changes on their way.

import { $, call, Refusal, showNotice, clearNotice } from "./common.js";
import { reviewer } from "./reviewer.js";

const RETRY_MILLISECONDS = 1500;
const unsaved = new Set();
let lastSaveFailed = false;

export const reviewPath = (id, part = "") => `api/review${part}?${new URLSearchParams({ id })}`;

export class Draft {
  #stored;
  #changes = [];
  #onStored;
  // Resolves when no change is waiting.
  settled = Promise.resolve();

  constructor(stored, onStored) {
    this.id = stored.id;
    this.#stored = stored;
    this.#onStored = onStored;
  }

  get review() {
    const entries = new Map(this.#stored.entries.map((entry) => [entry.ui, entry]));
    let isFinished = this.#stored.is_finished;
    for (const change of this.#changes) {
      for (const entry of change.entries) entries.set(entry.ui, entry);
      isFinished = change.isFinished ?? isFinished;
    }
    return { ...this.#stored, entries: [...entries.values()], is_finished: isFinished };
  }

  get isSaving() {
    return this.#changes.length > 0;
  }

  // Resolves to whether the change was stored.
  change(entries, description, isFinished = null) {
    const change = { entries, description, isFinished, isStored: false };
    if (this.#changes.push(change) === 1) this.settled = this.#saveAll();
    return this.settled.then(() => change.isStored);
  }

  async #saveAll() {
    unsaved.add(this);
    showState("Saving…");
    while (this.#changes.length) {
      try {
        this.#stored = await this.#send(this.#changes[0]);
        this.#changes.shift().isStored = true;
        if (lastSaveFailed) clearNotice();
        lastSaveFailed = false;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (await this.#recover(error)) continue;
        return this.#end("Not saved");
      }
    }
    this.#end("Saved");
  }

  #send({ entries, isFinished }) {
    return call(reviewPath(this.id), {
      revision: this.#stored.revision,
      reviewer: reviewer(),
      decisions: entries.map(asDecision),
      is_finished: isFinished,
    });
  }

  // Whether to go on saving.
  async #recover({ status, message, problem }) {
    if (status === 0 || status === 429 || status >= 502) {
      showState("Not saved");
      if (!lastSaveFailed) showNotice(`Not saved yet. ${message} Trying again…`);
      lastSaveFailed = true;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      return true;
    }
    if (status === 409 && lastSaveFailed && this.#isOwnSave(problem.current)) {
      this.#stored = problem.current;
      this.#changes.shift().isStored = true;
      lastSaveFailed = false;
      clearNotice();
      return true;
    }
    const lost = this.#changes.splice(0).map((change) => change.description).join("; ");
    this.#stored = problem.current ?? this.#stored;
    lastSaveFailed = false;
    const cause = status === 409
      ? `${problem.current.reviewer} changed this review meanwhile, and you now see their version`
      : message;
    showNotice(`${cause}. Not saved: ${lost}.`);
    return false;
  }

  // The save was stored, and only its answer was lost.
  #isOwnSave(current) {
    const { entries, isFinished } = this.#changes[0];
    const asText = (entry) => JSON.stringify(asDecision(entry));
    const stored = new Set(current.entries.map(asText));
    return current.revision === this.#stored.revision + 1
      && current.reviewer === reviewer()
      && current.is_finished === (isFinished ?? this.#stored.is_finished)
      && entries.every((entry) => stored.has(asText(entry)));
  }

  #end(state) {
    unsaved.delete(this);
    if (!unsaved.size) showState(state);
    this.#onStored(this);
  }
}

function asDecision({ ui, verdict, major, subheadings }) {
  return { ui, verdict, major, subheadings: subheadings.map(({ ui, major }) => ({ ui, major })) };
}

function showState(state) {
  $("#saving").textContent = $("#saving").dataset.state = state;
}

addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});
