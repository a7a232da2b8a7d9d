package addon

import (
	"encoding/json"
	"fmt"
)

// live is an object as the cluster has it.
type live struct {
	APIVersion, Kind string
	Metadata         struct {
		Name, Namespace, UID, ResourceVersion string
		Generation                            int
		DeletionTimestamp                     string
		Labels, Annotations                   map[string]string
		Finalizers                            []string
		OwnerReferences                       []ownerReference
		ManagedFields                         []struct {
			Manager  string
			FieldsV1 map[string]json.RawMessage
		}
	}
	// These have another shape in each kind.
	Spec, Status, Data json.RawMessage
}

func (l live) identity() identity {
	return newIdentity(l.APIVersion, l.Kind, l.Metadata.Namespace, l.Metadata.Name)
}

func identitiesOf(objects []live) (ids []identity) {
	for _, l := range objects {
		ids = append(ids, l.identity())
	}
	return ids
}

// revision changes with the object, but not with its status.
func (l live) revision() string {
	if l.Metadata.Generation > 0 {
		return fmt.Sprint(l.Metadata.UID, " ", l.Metadata.Generation)
	}
	return l.Metadata.UID + " " + l.Metadata.ResourceVersion
}
