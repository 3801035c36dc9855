// FiftyOne publishes no types for these. Only app.tsx imports them.
declare module "@fiftyone/operators";
declare module "@fiftyone/plugins";
declare module "@fiftyone/state";
