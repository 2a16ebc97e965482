import { useEffect, useState } from 'preact/hooks';
import { type ApiError, apiErrorOf, parseReply, request } from './api.js';
import { changes } from './live.js';

/** A page left open keeps the service busy for at most a tenth of the time, however slow its query is. */
const REST_PER_MS_WORKED = 9;

export interface Resource<T> {
  /** While a new path loads, this is still the data of the previous one. */
  readonly data?: T;
  readonly error?: ApiError;
  readonly loading: boolean;
}

function changedSince(seen: number, stop: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const unsubscribe = changes.subscribe((count) => count > seen && queueMicrotask(done));
    stop.addEventListener('abort', done);
    function done(): void {
      unsubscribe();
      stop.removeEventListener('abort', done);
      resolve();
    }
  });
}

/** Calls `load` now, and again after each change to what is stored, for as long as `isWanted`. */
export async function keepLoading(load: () => Promise<void>, stop: AbortSignal, isWanted = () => true): Promise<void> {
  do {
    const [seen, startMs] = [changes.peek(), performance.now()];
    await load();
    await new Promise((resolve) => setTimeout(resolve, REST_PER_MS_WORKED * (performance.now() - startMs)));
    if (!stop.aborted) await changedSince(seen, stop);
  } while (!stop.aborted && isWanted());
}

/** The reply to a GET under `/api/v1`. With `live`, it is read again when what is stored changes. */
export function useResource<T>(path: string | null, { live = false } = {}): Resource<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});

  useEffect(() => {
    if (path === null) return undefined;
    const controller = new AbortController();
    const stop = controller.signal;
    let shown: string | undefined;

    const load = async (): Promise<void> => {
      try {
        const text = await (await request(path, stop)).text();
        if (text !== shown && !stop.aborted) setState({ path, data: parseReply<T>(text) });
        shown = text;
      } catch (cause) {
        if (stop.aborted) return;
        shown = undefined;
        const error = apiErrorOf(cause);
        const isTransient = error.status === 0 || error.status >= 500;
        setState((last) => ({ path, error, data: isTransient && last.path === path ? last.data : undefined }));
      }
    };

    void keepLoading(load, stop, () => live || shown === undefined);
    return () => controller.abort();
  }, [path, live]);

  const loading = state.path !== path;
  return { data: state.data, error: loading ? undefined : state.error, loading };
}
