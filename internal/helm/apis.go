package helm

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// builtinAPI has kinds that Kubernetes serves by default, from one minor version of 1 until before another.
type builtinAPI struct {
	groupVersion string
	since, until int // until is 0 if they are still served
	kinds        string
}

const (
	webhookKinds = "MutatingWebhookConfiguration ValidatingWebhookConfiguration"
	reviewKinds  = "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"
	flowKinds    = "FlowSchema PriorityLevelConfiguration"
	roleKinds    = "ClusterRole ClusterRoleBinding Role RoleBinding"
	appKinds     = "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"
)

var builtinAPIs = []builtinAPI{
	{"v1", 0, 0, "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume " +
		"PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount " +
		"Eviction NodeProxyOptions PodAttachOptions PodExecOptions PodPortForwardOptions PodProxyOptions Scale " +
		"ServiceProxyOptions TokenRequest"},
	{"admissionregistration.k8s.io/v1", 16, 0, webhookKinds},
	{"admissionregistration.k8s.io/v1", 30, 0, "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"},
	{"admissionregistration.k8s.io/v1", 36, 0, "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"},
	{"admissionregistration.k8s.io/v1beta1", 9, 22, webhookKinds},
	{"apiextensions.k8s.io/v1", 16, 0, "CustomResourceDefinition"},
	{"apiextensions.k8s.io/v1beta1", 7, 22, "CustomResourceDefinition"},
	{"apiregistration.k8s.io/v1", 10, 0, "APIService"},
	{"apiregistration.k8s.io/v1beta1", 7, 22, "APIService"},
	{"apps/v1", 9, 0, appKinds + " Scale"},
	{"apps/v1beta1", 6, 16, "ControllerRevision Deployment StatefulSet"},
	{"apps/v1beta2", 8, 16, appKinds},
	{"authentication.k8s.io/v1", 6, 0, "TokenReview"},
	{"authentication.k8s.io/v1", 28, 0, "SelfSubjectReview"},
	{"authentication.k8s.io/v1beta1", 4, 22, "TokenReview"},
	{"authorization.k8s.io/v1", 6, 0, reviewKinds},
	{"authorization.k8s.io/v1beta1", 2, 22, reviewKinds},
	{"autoscaling/v1", 2, 0, "HorizontalPodAutoscaler"},
	{"autoscaling/v2", 23, 0, "HorizontalPodAutoscaler"},
	{"autoscaling/v2beta1", 8, 25, "HorizontalPodAutoscaler"},
	{"autoscaling/v2beta2", 12, 26, "HorizontalPodAutoscaler"},
	{"batch/v1", 2, 0, "Job"},
	{"batch/v1", 21, 0, "CronJob"},
	{"batch/v1beta1", 8, 25, "CronJob"},
	{"certificates.k8s.io/v1", 19, 0, "CertificateSigningRequest"},
	{"certificates.k8s.io/v1beta1", 6, 22, "CertificateSigningRequest"},
	{"coordination.k8s.io/v1", 14, 0, "Lease"},
	{"coordination.k8s.io/v1beta1", 12, 22, "Lease"},
	{"discovery.k8s.io/v1", 21, 0, "EndpointSlice"},
	{"discovery.k8s.io/v1beta1", 17, 25, "EndpointSlice"},
	{"events.k8s.io/v1", 19, 0, "Event"},
	{"events.k8s.io/v1beta1", 8, 25, "Event"},
	{"extensions/v1beta1", 1, 16, "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet"},
	{"extensions/v1beta1", 1, 22, "Ingress"},
	{"flowcontrol.apiserver.k8s.io/v1", 29, 0, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1beta1", 20, 26, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1beta2", 23, 29, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1beta3", 26, 32, flowKinds},
	{"networking.k8s.io/v1", 7, 0, "NetworkPolicy"},
	{"networking.k8s.io/v1", 19, 0, "Ingress IngressClass"},
	{"networking.k8s.io/v1", 33, 0, "IPAddress ServiceCIDR"},
	{"networking.k8s.io/v1beta1", 14, 22, "Ingress"},
	{"networking.k8s.io/v1beta1", 18, 22, "IngressClass"},
	{"node.k8s.io/v1", 20, 0, "RuntimeClass"},
	{"node.k8s.io/v1beta1", 14, 25, "RuntimeClass"},
	{"policy/v1", 21, 0, "PodDisruptionBudget"},
	{"policy/v1beta1", 5, 25, "PodDisruptionBudget PodSecurityPolicy"},
	{"rbac.authorization.k8s.io/v1", 8, 0, roleKinds},
	{"rbac.authorization.k8s.io/v1beta1", 6, 22, roleKinds},
	{"resource.k8s.io/v1", 34, 0, "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"},
	{"scheduling.k8s.io/v1", 14, 0, "PriorityClass"},
	{"scheduling.k8s.io/v1beta1", 11, 22, "PriorityClass"},
	{"storage.k8s.io/v1", 6, 0, "StorageClass"},
	{"storage.k8s.io/v1", 13, 0, "VolumeAttachment"},
	{"storage.k8s.io/v1", 17, 0, "CSINode"},
	{"storage.k8s.io/v1", 18, 0, "CSIDriver"},
	{"storage.k8s.io/v1", 24, 0, "CSIStorageCapacity"},
	{"storage.k8s.io/v1", 34, 0, "VolumeAttributesClass"},
	{"storage.k8s.io/v1beta1", 4, 22, "CSIDriver CSINode StorageClass VolumeAttachment"},
	{"storage.k8s.io/v1beta1", 21, 27, "CSIStorageCapacity"},
}

var minorVersion = regexp.MustCompile(`^v?1\.(\d+)`)

// BuiltinAPIs returns what a version of Kubernetes serves by default, such as "batch/v1" and
// "batch/v1/CronJob". No version stands for the newest.
func BuiltinAPIs(kubeVersion string) (apis []string) {
	minor := 999
	if match := minorVersion.FindStringSubmatch(kubeVersion); match != nil {
		minor, _ = strconv.Atoi(match[1]) // Past its range it gives the largest number.
	}
	for _, api := range builtinAPIs {
		if minor < api.since || api.until != 0 && minor >= api.until {
			continue
		}
		apis = append(apis, api.groupVersion)
		for kind := range strings.FieldsSeq(api.kinds) {
			apis = append(apis, api.groupVersion+"/"+kind)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// apiQuestion matches a template's question for a version of a group, up to its closing quote.
var apiQuestion = regexp.MustCompile(`APIVersions\.Has\s+"([a-z0-9.]+/v[a-z0-9]+)"`)

// denyAbsentAPIs makes a template get "no" where it asks for a version of a built-in group that is
// not among apis. `helm template` claims every version that there ever was, and no flag takes one away.
func denyAbsentAPIs(template []byte, apis []string) []byte {
	return apiQuestion.ReplaceAllFunc(template, func(question []byte) []byte {
		asked := string(apiQuestion.FindSubmatch(question)[1])
		inGroup := func(api builtinAPI) bool { return path.Dir(api.groupVersion) == path.Dir(asked) }
		if slices.Contains(apis, asked) || !slices.ContainsFunc(builtinAPIs, inGroup) {
			return question
		}
		return []byte(`APIVersions.Has "absent"`)
	})
}
