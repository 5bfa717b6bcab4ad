// Work that repeats, at a pace that leaves the server to its own.

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Long enough that work of this length takes a fifth of the time.
 * @param {number} took
 * @param {number} least
 */
export function rest(took, least) {
  return pause(Math.max(least, 4 * took));
}

async function whenVisible() {
  while (document.hidden) {
    await new Promise((resolve) => {
      document.addEventListener("visibilitychange", resolve, { once: true });
    });
  }
}

/**
 * Until the signal, and only while the tab is seen.
 * @param {() => Promise<void>} work
 * @param {(failure: unknown) => void} onFailure
 * @param {number} milliseconds Between two rounds.
 * @param {AbortSignal} [signal]
 */
export async function repeat(work, onFailure, milliseconds, signal) {
  while (!signal?.aborted) {
    try {
      await work();
    } catch (failure) {
      if (!signal?.aborted) onFailure(failure);
    }
    await pause(milliseconds);
    await whenVisible();
  }
}
