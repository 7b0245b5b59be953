import { createTheme, MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import { client } from "./data/client.ts";
import { shareEventStream } from "./data/shared-stream.ts";
import { watchSignIn } from "./data/sign-in.ts";
import { guardClicks } from "./parts/click-guard.ts";

const theme = createTheme({ components: { Anchor: { defaultProps: { underline: "always", inherit: true } } } });

watchSignIn(() => void client.invalidateQueries());
void shareEventStream();
guardClicks();

createRoot(document.getElementById("page")!).render(
  // Both options would write a <style>, which the content security policy forbids. page.css has our colours.
  <MantineProvider theme={theme} defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
    <QueryClientProvider client={client}>
      <App />
    </QueryClientProvider>
  </MantineProvider>,
);
