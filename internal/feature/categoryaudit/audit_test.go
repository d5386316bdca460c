package categoryaudit

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

func december(day int) time.Time { return time.Date(2026, 12, day, 0, 0, 0, 0, time.UTC) }

func word(day int, template string, change pipeline.TemplateChange, previous, value string) pipeline.TemplateEvent {
	return pipeline.TemplateEvent{Account: "7", Template: template, Language: "en", Time: december(day), Change: change, Previous: previous, Value: value}
}

func TestWhichTemplatesAreFound(t *testing.T) {
	use := func(template, category string, capped, billed int64) reportdb.TemplateUse {
		return reportdb.TemplateUse{Account: "7", Template: template, Category: category, Attempted: 100, Capped: capped, BilledMarketing: billed}
	}
	synced := word(1, "synced", pipeline.TemplateListed, "", "utility")
	synced.Detail = "Shipped! Take 10% off."
	got := examine(aggregate.Span{From: december(7), To: december(14)}, business.Scope{}, []reportdb.TemplateUse{
		use("clean", "utility", 0, 0), use("offer", "marketing", 40, 60), use("capped", "utility", 9, 0), use("billed", "authentication", 0, 5),
		use("moved", "utility", 0, 0), use("moved", "marketing", 20, 80),
	}, []pipeline.TemplateEvent{
		word(-90, "long_ago", pipeline.TemplateCategory, "utility", "marketing"),
		synced,
		word(1, "stale", pipeline.TemplateListed, "", "marketing"),
		word(2, "moved_back", pipeline.TemplateCategory, "utility", "marketing"),
		word(3, "moved_back", pipeline.TemplateCategory, "marketing", "utility"),
		word(7, "moved", pipeline.TemplateCategoryNotice, "utility", "marketing"),
		word(8, "moved", pipeline.TemplateCategory, "utility", "marketing"),
		word(9, "announced", pipeline.TemplateCategoryNotice, "utility", "marketing"),
		word(10, "announced", pipeline.TemplateListed, "utility", "utility"),
	}, []Entry{
		{Name: "Capped", Category: "utility", Text: "Use code SAVE20"}, {Name: "clean", Category: "utility", Text: "Your order is here"},
		{Name: "offer", Category: "marketing", Text: "Shop now"}, {Name: "stale", Category: "utility"}, {Name: "unsent", Category: "utility", Text: "Shop now"},
	})

	var lines []string
	for _, f := range got.Findings {
		lines = append(lines, f.Template+": "+strings.Join(f.Evidence(time.UTC), " ")+f.Wording())
	}
	if diff := cmp.Diff([]string{
		"moved: Meta moved it to marketing on 8 Dec 2026. Capped: 20 of 200 messages. Billed as marketing: 80 messages.",
		"capped: Capped: 9 of 100 messages.“Use code SAVE20” (coupon)",
		"billed: Billed as marketing: 5 messages.",
		"announced: Meta announced on 9 Dec 2026 that it will move it to marketing.",
		"stale: Your catalogue says utility, but Meta has it as marketing.",
		"synced: “10% off” (offer)",
		"unsent: “Shop now” (promotion)",
	}, lines); diff != "" {
		t.Error(diff)
	}
	var text strings.Builder
	if err := got.WriteText(&text); err != nil || got.Checked != 9 || got.WithText != 4 || !strings.Contains(text.String(), "only a hint") {
		t.Errorf("%v\n%s", err, &text)
	}
}

func TestAMoveExplainsCapsForSixtyDays(t *testing.T) {
	moves := MovesIn([]pipeline.TemplateEvent{word(1, "moved", pipeline.TemplateCategory, "utility", "marketing"),
		word(1, "announced", pipeline.TemplateCategoryNotice, "utility", "marketing")})
	if !moves.Lately("7", "moved", pipeline.Unknown, december(1)) || !moves.Lately("7", "moved", "en", december(60)) {
		t.Error("the move was missed")
	}
	if moves.Lately("7", "moved", "en", december(0)) || moves.Lately("7", "moved", "en", december(61)) || moves.Lately("8", "moved", "en", december(2)) ||
		moves.Lately("7", "moved", "pt_BR", december(2)) || moves.Lately("7", "announced", "en", december(2)) {
		t.Error("a move was applied to another time, account or language, or before it was made")
	}
}

func TestTheWordCheck(t *testing.T) {
	for text, want := range map[string]string{
		"Your code is {{1}}. Use code {{1}} to sign in, or use the code below.": "",
		"Feel free to call. Save this number. Your sale order was dropped off.": "",
		"We offer our apologies: gate 4 offline. Sua consulta médica é hoje.":   "",
		"PROMO CODE inside: {{2}}% off, and ₹200 off. Hurry, hurry!":            "“PROMO CODE” (coupon), “{{2}}% off” (offer), “₹200 off” (offer), “Hurry” (promotion)",
		"Pedido enviado. Cupom com frete\ngrátis, compre já":                    "“Cupom” (coupon), “frete grátis” (offer), “compre já” (promotion)",
	} {
		if got := (Finding{Hints: hintsIn(text)}).Wording(); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestACataloguesTextIsRead(t *testing.T) {
	for _, content := range []string{
		"Name,Category,Body\nshipped,UTILITY,\"It is on its way.\nShop now\"\n",
		`{"data": [{"name": "shipped", "category": "UTILITY", "components": [{"type": "BODY", "text": "It is on its way.", "example": {"body_text": [["sale"]]}},
			{"type": "BUTTONS", "buttons": [{"type": "URL", "text": "Shop now"}]}]}]}`,
	} {
		path := filepath.Join(t.TempDir(), "catalogue")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := ReadCatalogue(path, settings.Defaults[files.Config](), nil, slog.New(slog.DiscardHandler))
		if diff := cmp.Diff([]Entry{{Name: "shipped", Category: "utility", Text: "It is on its way.\nShop now"}}, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
	}
}
