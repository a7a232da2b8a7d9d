package platform

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/versions"
)

func TestEveryDistribution(t *testing.T) {
	for _, d := range distributions {
		t.Run(d.Name, func(t *testing.T) {
			t.Run("is complete", func(t *testing.T) { checkComplete(t, d) })
			t.Run("is found by each of its names", func(t *testing.T) { checkNames(t, d) })
			t.Run("has sound releases", func(t *testing.T) { checkReleases(t, d) })
			t.Run("trusts default repositories by key", func(t *testing.T) { checkDefaults(t, d) })
		})
	}
}

func checkComplete(t *testing.T, d Distribution) {
	assert.Contains(t, packageManagers, d.Packaging)
	assert.NotEmpty(t, d.AnsibleName)
	assert.NotEmpty(t, d.OSReleaseID)
	assert.Regexp(t, `^[a-z]+$`, d.Vendor)
	flavors := map[Packaging][]string{Apt: {"debian", "ubuntu"}, RPM: {"", "rhel", "fedora"}}
	assert.Contains(t, flavors[d.Packaging], d.DockerFlavor)
}

func checkNames(t *testing.T, d Distribution) {
	want := d.Name + "-77.04"
	if d.Numbering == MinorDropped {
		want = d.Name + "-77"
	}
	for _, name := range append([]string{d.Name}, d.Aliases...) {
		for _, written := range []string{name + "-77.04", strings.ToUpper(name) + " 77.04", name + "77.04"} {
			got, err := NormalizeOS(written)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
	assert.Equal(t, d, Lookup(want).Distribution)
	assert.Equal(t, d.Name+"-77", FromOSRelease(d.OSReleaseID+"-77"))
	_, err := NormalizeOS(d.Name + "-77")
	assert.Equal(t, d.Numbering == MinorRequired, err != nil)
	assert.False(t, Lookup(want).HasDefaultRepos(), "a release that is not listed")
}

func checkReleases(t *testing.T, d Distribution) {
	codenames := map[string]bool{}
	for i, release := range d.Releases {
		os := d.Name + "-" + release.Version
		if i > 0 {
			assert.NotEqual(t, d.Releases[i-1].Version, release.Version, "%s is there twice", os)
		}
		normal, err := NormalizeOS(os)
		require.NoError(t, err)
		assert.Equal(t, os, normal)
		assert.Equal(t, release, Lookup(os).Release())
		assert.Equal(t, release.Glibc, Lookup(os).OldGlibc())
		assert.Negative(t, versions.Compare(release.Glibc, "2.34"), os)
		if d.Packaging == Apt {
			assert.Regexp(t, `^[a-z]+$`, release.Codename, os)
			assert.NotContains(t, codenames, release.Codename)
			codenames[release.Codename] = true
		}
	}
}

func checkDefaults(t *testing.T, d Distribution) {
	const fingerprint, address = `^[0-9A-F]{40}$`, `^https?://[a-z.]+(/[\w-]+)*$`
	if archive := d.Archive; archive != nil {
		assert.Equal(t, Apt, d.Packaging)
		assert.NotEmpty(t, archive.Keyring)
		if !archive.FromBuilder {
			assert.Regexp(t, fingerprint, archive.Fingerprint)
			assert.NotEmpty(t, archive.Components)
			for _, each := range []string{archive.URL, archive.SecurityURL, archive.PortsURL} {
				assert.Regexp(t, address, each)
			}
		}
	}
	if mirror := d.Mirror; mirror != nil {
		assert.Equal(t, RPM, d.Packaging)
		assert.Regexp(t, address, mirror.URL)
		assert.Regexp(t, address, mirror.VaultURL)
		assert.NotEmpty(t, mirror.Repositories)
		assert.NotEmpty(t, mirror.KeyPrefix)
	}
	served := false
	for _, release := range d.Releases {
		served = served || Lookup(d.Name+"-"+release.Version).HasDefaultRepos()
		for _, each := range release.Fingerprints {
			assert.Regexp(t, fingerprint, each)
		}
	}
	assert.Equal(t, d.Archive != nil || d.Mirror != nil, served, "some release uses the default repositories")
}

func TestEveryPackageManager(t *testing.T) {
	for packaging, manager := range packageManagers {
		assert.NotEmpty(t, manager.AnsibleName, packaging)
		assert.NotEmpty(t, manager.AnsibleFamily, packaging)
		assert.Equal(t, "curl", packaging.Request("curl", ""))
		assert.Regexp(t, `^curl\W8\.1$`, packaging.Request("curl", "8.1"))
	}
}

func TestEveryArchitecture(t *testing.T) {
	for _, arch := range architectures {
		assert.Equal(t, arch.Machine, Machine(arch.Name))
		assert.Equal(t, arch.Name, Arch(arch.Machine))
		for _, spelling := range arch.Spellings() {
			got, err := NormalizeArch("Linux/" + spelling)
			require.NoError(t, err)
			assert.Equal(t, arch.Name, got)
		}
	}
}

func TestAMinorReleaseGoesByItsMajor(t *testing.T) {
	assert.Equal(t, "Blue Onyx", Lookup("rocky-9.4").Release().Codename)
	assert.Equal(t, "2.31", Lookup("ubuntu-20.10").OldGlibc())
	assert.Empty(t, Lookup("ubuntu-20.10").Release().Codename, "it is not focal")
	assert.Equal(t, "opensuse-leap-15.6", FromOSRelease("opensuse-leap-15.6"))
}
