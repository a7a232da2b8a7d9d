package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mislabelledSpec has one gap: its tree is not the release that it names.
const mislabelledSpec = "kubespray: {source: kubespray, version: v2.20.0}\ninventories: [hosts.ini]\ncontroller: false\n"

func TestAGapStopsTheBuildUntilItsPrintedLineWaivesIt(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("kubespray/galaxy.yml", "version: 2.31.0\n")
	p.spec(mislabelledSpec)

	var plan struct {
		Gaps []struct{ ID, What, Fix string }
	}
	require.NoError(t, json.Unmarshal([]byte(p.Run("plan", "--json").Stdout), &plan))
	require.Len(t, plan.Gaps, 1)
	gap := plan.Gaps[0]
	assert.Equal(t, "kubespray-version:v2.20.0", gap.ID)
	assert.Contains(t, p.Run("plan").Stdout, gap.What)

	assert.Contains(t, p.Fail(2, "lock"), gap.Fix)
	assert.Contains(t, p.Fail(2, "refresh"), gap.Fix)
	message := p.failBuild(2)
	assert.NoFileExists(t, p.Path("spraycan.lock"))
	assert.Empty(t, p.up.TakeRequests(), "nothing is downloaded before a gap is settled")

	line := regexp.MustCompile(`- \{gap: .*\}`).FindString(message)
	p.spec(mislabelledSpec + "waive:\n  " + strings.Replace(line, "…", "our fork <b>", 1))
	assert.Contains(t, p.Run("plan", "--json").Stdout, `"gaps": []`)
	p.build("1.tar")
	assert.Contains(t, p.Read("spraycan.lock"), `"gap": "`+gap.ID+`"`)
	assert.Contains(t, p.Run("inspect", "1.tar").Stdout, gap.ID+": our fork <b>")
	assert.Contains(t, p.Run("inspect", "1.tar", "--html").Stdout, "our fork &lt;b&gt;")

	p.spec(mislabelledSpec)
	assert.Contains(t, p.failBuild(2, "--locked"), gap.What, "the gap is back without its waiver")
}

func TestAWaiverNeedsAReason(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.spec(miniSpec + "waive: [{gap: os-packages}]")
	assert.Contains(t, p.Fail(2, "plan"), "needs a gap and a reason")
}

func TestInitAsksForTheNodesSystem(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	assert.Contains(t, p.Fail(2, "init"), "add --os")
	assert.NoFileExists(t, p.Path("spraycan.yaml"))

	p.Run("init", "--os", "none/arm64")
	assert.Contains(t, p.Read("spraycan.yaml"), "nodes:\n  - arch: \"arm64\"\n")
	assert.Contains(t, p.Read("spraycan.yaml"), "\nwaive:\n  - {gap: \"os-packages\"")
}
