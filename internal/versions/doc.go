// Package versions has spraycan's own version, and the rule that kubespray and Kubernetes share: an
// upgrade moves by at most one minor version. Versions may be spelled with or without a "v".
package versions
