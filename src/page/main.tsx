import { MantineProvider } from "@mantine/core";
import { createRoot } from "react-dom/client";
import { takeToken } from "./api.ts";
import { App } from "./app.tsx";

takeToken();
addEventListener("hashchange", takeToken);

createRoot(document.getElementById("page")!).render(
  // Both options would write a <style>, which the content security policy forbids. The default theme needs neither.
  <MantineProvider defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
    <App />
  </MantineProvider>,
);
