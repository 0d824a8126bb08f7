// What both pages share. Names come from bundles and senders, so they only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const apiKey = () => sessionStorage.getItem("csiray key");

function askForKey() {
  const input = element("input", { type: "password", id: "key", required: true, autocomplete: "off" });
  const form = element("form", {}, element("label", {}, "API key ", input), element("button", {}, "Open"));
  document.querySelector("header").after(form);
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("csiray key", input.value.trim());
      form.remove();
      resolve();
    };
  });
}

export async function fetchJson(path) {
  for (;;) {
    const response = await fetch(path, { headers: apiKey() ? { Authorization: `Bearer ${apiKey()}` } : {} });
    if (response.ok) return response.json();
    if (response.status !== 401) throw new Error(await response.text());
    await askForKey();
  }
}
