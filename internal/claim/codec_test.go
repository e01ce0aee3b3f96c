package claim_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clouddeed/deed/internal/claim"
)

const sample = "v1:owned:created:delete:5c1f09ab77e2:Role/shop/api"

func TestParseRefusesWhatItWouldNotWrite(t *testing.T) {
	for _, edit := range [][2]string{
		{"v1", "v2"}, {"v1", "V1"}, {"v1", " v1"}, {"owned", "shared"}, {"owned", "owned-"}, {"owned", "bid"},
		{"owned", "offered-"}, {"owned", "offered-B"}, {"created", "made"}, {"delete", ""}, {"e2", "E2"}, {"e2", "e"},
		{":Role/shop/api", ""}, {"Role/shop/api", ""}, {"api", "a\x1b"}, {"api", strings.Repeat("x", 166)},
	} {
		text := strings.Replace(sample, edit[0], edit[1], 1)
		_, ok := claim.Parse(text)
		assert.False(t, ok, "%q", text)
	}
}

func checkValue(t *testing.T, text string) {
	if value, ok := claim.Parse(text); ok {
		require.Equal(t, text, value.String())
		require.LessOrEqual(t, len(text), 255)
	}
	if installation, child, ok := claim.ParseKey(text); ok && child == "" {
		require.Equal(t, text, claim.Key(installation))
	} else if ok {
		require.Equal(t, text, claim.ChildKeyPrefix(installation)+child)
	}
}

func checkOwner(t *testing.T, kind, namespace, name string) string {
	encoded := claim.EncodeOwner(kind, namespace, name)
	longest := claim.Value{State: claim.Offered, Detail: strings.Repeat("z", 40), Adopted: true, Binding: "5c1f09ab77e2", Owner: encoded}
	require.Regexp(t, `^[A-Za-z0-9_.:/=+@-]{1,255}$`, longest.String(), "some cloud would refuse it")
	parsed, _ := claim.Parse(longest.String())
	require.Equal(t, longest, parsed)
	if k, ns, n, exact := claim.DecodeOwner(encoded); exact {
		require.Equal(t, []string{kind, namespace, name}, []string{k, ns, n})
	}
	return encoded
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, "v1:bid-1:adopted:keep:000000000000:a//b", "deed-by-a", "deed-sub-a.5c1f09ab77e2"} {
		f.Add(seed)
	}
	f.Fuzz(checkValue)
}

func FuzzEncodeOwner(f *testing.F) {
	f.Add("Role", "shop", "api")
	f.Add("a/b", "\xff", strings.Repeat("ü", 200))
	f.Fuzz(func(t *testing.T, kind, namespace, name string) { checkOwner(t, kind, namespace, name) })
}

func TestSeededTextRoundTripsAndNoTwoOwnersCollide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "B", "/", ":", "=", "+", "-", " ", "ü", "\xff", "1:", strings.Repeat("x", 85)}
	text := func() (s string) {
		for range random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	seen := map[string][3]string{}
	for range 3000 {
		at := random.IntN(len(sample))
		checkValue(t, sample[:at]+text()+sample[at+random.IntN(2):])

		owner := [3]string{text(), text(), text()}
		encoded := checkOwner(t, owner[0], owner[1], owner[2])
		if earlier, ok := seen[encoded]; ok {
			require.Equal(t, earlier, owner)
		}
		seen[encoded] = owner
	}
}
