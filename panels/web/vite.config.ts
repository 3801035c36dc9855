import { defineConfig } from "vite";

// The App provides all of these, so the bundle holds our code alone.
const globals = {
  react: "React",
  "react-dom": "ReactDOM",
  recoil: "recoil",
  "@mui/material": "__mui__",
  "@fiftyone/operators": "__foo__",
  "@fiftyone/plugins": "__fop__",
  "@fiftyone/state": "__fos__",
};

export default defineConfig({
  build: {
    lib: { entry: "src/index.ts", name: "eigenlens", formats: ["umd"], fileName: () => "index.umd.js" },
    outDir: "../dist",
    emptyOutDir: true,
    rolldownOptions: { external: Object.keys(globals), output: { globals } },
  },
});
