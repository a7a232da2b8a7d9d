package manifests

import "slices"

// Compare orders origins so that the one which an artifact takes, where several apply, comes first.
func (o Origin) Compare(other Origin) int {
	order := []Origin{OriginDownloads, OriginRole, OriginAddon, OriginController, OriginExtra}
	return slices.Index(order, o) - slices.Index(order, other)
}
