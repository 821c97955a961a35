// The steps that can be undone and redone. A step is {label, patches}, whose patches take it back.

import { joinAll } from "./patch.js";

const MAX_STEPS = 500;

export class History {
  undoable = [];
  redoable = [];
  #open = null; // The step that further edits join.
  #versions = 0;
  #version = 0; // Names the document's present content. Each step holds the version that it leads to.
  #saved = 0;

  get unsaved() {
    return this.#version !== this.#saved;
  }

  /** Gives a function to call once the present content has been saved. */
  beginSaving() {
    this.endStep();
    const version = this.#version;
    return () => (this.#saved = version);
  }

  /** Notes an edit, by the patch that takes it back. */
  record(label, inverse) {
    if (!this.#open) {
      this.#open = { label, patches: [], version: this.#version };
      this.undoable = [...this.undoable.slice(1 - MAX_STEPS), this.#open];
      this.redoable = [];
      this.#version = ++this.#versions;
    }
    this.#open.patches = joinAll([inverse, ...this.#open.patches]);
  }

  /** As `record`, for an edit that is a step by itself. */
  recordAlone(label, inverse) {
    this.endStep();
    this.record(label, inverse);
    this.endStep();
  }

  endStep() {
    this.#open = null;
  }

  /** Moves the last step of one list to the other, where it gets `patches`. */
  move(from, to, patches) {
    const { label, version } = this[from].pop();
    this[to].push({ label, patches, version: this.#version });
    this.#version = version;
    this.endStep();
  }

  /** Forgets the latest edits for as long as `wasRefused(step)`. */
  dropRefused(wasRefused) {
    this.endStep();
    while (this.undoable.length && wasRefused(this.undoable.at(-1))) this.#version = this.undoable.pop().version;
  }
}
