package versions

// Spraycan is the version of this program. A site replaces its service's binary only with a newer one.
const Spraycan = "v0.4.1"
