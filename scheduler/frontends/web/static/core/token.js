// The API token. It is kept by the open tabs, which pass it to a new one. It is never a cookie, so no other site can
// use it, and never in local storage, so it goes with the last tab.

const WAIT_MS = 250;
const KEY = `token ${location.pathname}`; // One proxy may serve several schedulers.
const tabs = new BroadcastChannel(KEY);
let listener = () => {};

export const token = {
  get: () => sessionStorage.getItem(KEY),

  /** Null signs out. The other tabs follow. */
  set(value) {
    keep(value);
    tabs.postMessage({ value });
  },

  onChange: (callback) => (listener = callback),

  /** Ends when one has answered, or soon if none does. A later answer still counts. */
  askOtherTabs: () =>
    new Promise((resolve) => {
      if (token.get()) return resolve();
      token.onChange(resolve);
      tabs.postMessage({ isQuestion: true });
      setTimeout(resolve, WAIT_MS);
    }),
};

function keep(value) {
  if (value === token.get()) return;
  if (value) sessionStorage.setItem(KEY, value);
  else sessionStorage.removeItem(KEY);
  listener();
}

tabs.onmessage = ({ data }) => {
  if (!data.isQuestion) keep(data.value);
  else if (token.get()) tabs.postMessage({ value: token.get() });
};
