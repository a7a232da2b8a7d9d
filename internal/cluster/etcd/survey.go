package etcd

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/text"
)

// survey is what hosts have said of their etcd, which need not be running.
type survey struct {
	// asked are the hosts that were asked, and members those of them that have etcd.
	asked, members []string
	answers        map[string]upkeep.Answer
}

// stepPlay returns the play that runs a step of etcd.sh on some hosts.
func stepPlay(purpose string, hosts []string, words ...string) deploy.Play {
	return deploy.Play{
		Purpose: purpose, Files: upkeep.Files(), Playbook: upkeep.StepPlaybook, Hosts: hosts,
		Vars: upkeep.Step{Words: append([]string{upkeep.Etcd}, words...)},
	}
}

// takeSurvey asks the control plane too, as that is where kubeadm runs etcd, whatever the inventory's group says.
func takeSurvey(ctx context.Context, s *deploy.Session, hosts upkeep.Hosts) (*survey, error) {
	v := &survey{asked: hosts.Core()}
	if len(v.asked) == 0 {
		return nil, fault.Usage.Errorf("the --limit leaves no host of etcd or the control plane")
	}
	answers, err := deploy.Ask[upkeep.Answer](ctx, s, deploy.Play{
		Purpose: "looking at etcd", Files: upkeep.Files(), Playbook: upkeep.StepPlaybook, Hosts: v.asked,
		Vars: upkeep.Step{Words: []string{upkeep.Etcd, "survey"}, LimitSeconds: upkeep.LookSeconds}, ReadOnly: true,
	})
	if err != nil {
		return nil, err
	}
	v.answers = answers
	for _, host := range v.asked {
		if answers[host].Done && answers[host].Value("name") != "" {
			v.members = append(v.members, host)
		}
	}
	return v, nil
}

// healthyMember returns the first host whose etcd has a quorum, or else why each has none.
func (v *survey) healthyMember() (string, error) {
	reasons := []error{errors.New("no member of etcd answers with a quorum"), upkeep.Failures(v.answers, v.asked)}
	for _, host := range v.members {
		if v.answers[host].Value("healthy") != "" {
			return host, nil
		}
		trouble := v.answers[host].Value("trouble")
		reasons = append(reasons, fmt.Errorf("%s: %s", text.Printable(host), text.Printable(trouble)))
	}
	if len(v.members) == 0 {
		reasons[0] = errors.New("no host that has answered has etcd")
	}
	return "", errors.Join(reasons...)
}

// decoded returns the answers of one name that are in base64.
func (v *survey) decoded(name string) (values [][]byte) {
	for _, host := range v.asked {
		value, err := base64.StdEncoding.DecodeString(v.answers[host].Value(name))
		if err == nil && len(value) > 0 {
			values = append(values, value)
		}
	}
	return values
}

// checkSameCluster goes by the UID of kube-system if etcd still has one, as clusters may share a CA.
func (v *survey) checkSameCluster(snapshot *Snapshot) error {
	if snapshot.Cluster == "" {
		return errors.New("it has no namespace kube-system")
	}
	var live []string
	for _, namespace := range v.decoded("namespace") {
		if uid := uidPattern.Find(namespace); uid != nil {
			live = append(live, string(uid))
		}
	}
	switch {
	case slices.Contains(live, snapshot.Cluster):
		return nil
	case len(live) > 0:
		return fmt.Errorf("its kube-system has the UID %s, and this cluster's has %s", snapshot.Cluster, live[0])
	}
	for _, ca := range v.decoded("ca") {
		if holdsCertificate(snapshot.ca, ca) {
			return nil
		}
	}
	return errors.New("etcd does not answer, and the snapshot does not show the CA of the control plane's hosts")
}

var (
	// lineEnd is also one in a JSON string.
	lineEnd = regexp.MustCompile(`[\r\n]|\\[rn]`)
	pemBody = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[^-]+-----END`)
)

func holdsCertificate(object, pem []byte) bool {
	certificate := pemBody.Find(lineEnd.ReplaceAll(pem, nil))
	return certificate != nil && bytes.Contains(lineEnd.ReplaceAll(object, nil), certificate)
}

// checkMembers fails unless every member can be given the snapshot. One that was left out would keep the old data.
func (v *survey) checkMembers(inGroup []string) error {
	if err := upkeep.Failures(v.answers, v.asked); err != nil {
		return fmt.Errorf("%w\na restore needs every host of etcd and the control plane; "+
			"take one that is lost for good out of the inventory", err)
	}
	for _, host := range inGroup {
		if !slices.Contains(v.members, host) {
			return fmt.Errorf("%s is in the group etcd, and has no etcd; deploy it, or take it out of the inventory",
				text.Printable(host))
		}
	}
	if len(v.members) == 0 {
		return errors.New("no host has etcd")
	}
	for _, host := range v.members {
		if dir := v.answers[host].Value("wal-dir"); dir != "" {
			return fmt.Errorf("etcd on %s keeps its log apart, in %s, which spraycan cannot restore",
				text.Printable(host), text.Printable(dir))
		}
	}
	return nil
}

// strangers returns the peer URLs that etcd knows, and that no host of the inventory has.
func (v *survey) strangers() (urls []string) {
	var ours []string
	for _, host := range v.members {
		ours = append(ours, strings.Split(v.answers[host].Value("peer-urls"), ",")...)
	}
	for _, host := range v.members {
		var list struct {
			Members []struct{ PeerURLs []string }
		}
		_ = json.Unmarshal([]byte(v.answers[host].Value("members")), &list) // A member that is down lists none.
		for _, member := range list.Members {
			for _, url := range member.PeerURLs {
				if !slices.Contains(ours, url) && !slices.Contains(urls, url) {
					urls = append(urls, url)
				}
			}
		}
	}
	return urls
}

// initialCluster returns the members as etcd's flag of that name has them.
func (v *survey) initialCluster() string {
	var peers []string
	for _, host := range v.members {
		for url := range strings.SplitSeq(v.answers[host].Value("peer-urls"), ",") {
			peers = append(peers, v.answers[host].Value("name")+"="+url)
		}
	}
	return strings.Join(peers, ",")
}

// revision returns the highest that a member has, and 0 if none runs.
func (v *survey) revision() (highest int64) {
	for _, host := range v.members {
		var endpoints []struct {
			Status struct{ Header struct{ Revision int64 } }
		}
		_ = json.Unmarshal([]byte(v.answers[host].Value("status")), &endpoints) // A member that is down has none.
		for _, endpoint := range endpoints {
			highest = max(highest, endpoint.Status.Header.Revision)
		}
	}
	return highest
}
