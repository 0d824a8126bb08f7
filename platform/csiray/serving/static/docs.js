import { byId, element, fetchJson } from "./page.js";

const folded = (title, schema) =>
  element("details", {}, element("summary", {}, title), element("pre", {}, JSON.stringify(schema, null, 2)));

function describe(path, method, operation) {
  const bodies = Object.entries(operation.requestBody?.content ?? {});
  return element(
    "section",
    {},
    element("h2", {}, `${method.toUpperCase()} ${path}`),
    element("p", {}, `${operation.summary}. ${operation.description ?? ""}`),
    ...(operation.parameters ?? []).map((query) => folded(`?${query.name}: ${query.description}`, query.schema)),
    ...bodies.map(([kind, body]) => folded(`Body as ${kind}`, body.schema)),
    ...Object.entries(operation.responses).map(([status, it]) => folded(`${status}: ${it.description}`, it.content)),
  );
}

const api = await fetchJson("openapi.json");
byId("model").textContent = api.info.title;
byId("operations").append(
  ...Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => describe(path, method, operation)),
  ),
  element("section", {}, element("h2", {}, "Streams"), element("p", {}, api.info.description)),
  element(
    "section",
    {},
    element("h2", {}, "Schemas"),
    ...Object.entries(api.components.schemas).map(([name, schema]) => folded(name, schema)),
  ),
);
