// Long work, on a connection of its own, with progress and a way to cancel.

import { Failure } from "./connection.js";
import { connect } from "./link.js";
import { emit, state, update } from "./state.js";

/**
 * Runs `work({connection, progress})`, and resolves to its result; or to undefined, after telling the
 * user under the heading `failed`. `progress(detail, fraction)` throws once the task is cancelled.
 */
export async function runTask(title, failed, work) {
  if (state.task) {
    emit("notice", { title: "One thing at a time", detail: `${state.task.title} has not finished.` });
    return undefined;
  }
  const cancellation = new Failure("cancelled", "Cancelled.");
  let connection = null;
  let cancelled = false;
  const cancel = () => {
    cancelled = true;
    connection?.close(cancellation);
  };
  const progress = (detail, fraction = null) => {
    if (cancelled) throw cancellation;
    update({ task: { title, detail, fraction, cancel } });
  };
  try {
    progress("Connecting");
    connection = await connect();
    return await work({ connection, progress });
  } catch (error) {
    if (!cancelled) emit("notice", { title: failed, detail: error.message, error: true });
    return undefined;
  } finally {
    connection?.close();
    update({ task: null });
  }
}
