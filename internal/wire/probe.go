package wire

// ProbeCapability is that of a plugin which answers Probe.
const ProbeCapability = "probe"
