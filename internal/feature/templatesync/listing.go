package templatesync

import (
	"context"
	"encoding/json"
	"strings"

	"capwatch/internal/format/ascii"
)

const (
	templateFields = "id,name,language,status,category,correct_category,quality_score,rejected_reason,components"
	numberFields   = "id,display_phone_number,quality_rating,status"
)

// listing is one account as Meta shows it now.
type listing struct {
	account   string
	templates []template
	numbers   []number
}

type template struct {
	ID              json.Number `json:"id"` // a string here, and a number in webhooks
	Name            string      `json:"name"`
	Language        string      `json:"language"`
	Status          string      `json:"status"`
	Category        string      `json:"category"`
	CorrectCategory string      `json:"correct_category"` // what it is about to become
	RejectedReason  string      `json:"rejected_reason"`
	Quality         score       `json:"quality_score"`
	Components      []component `json:"components"`
}

// score is a word, alone or as {"score": word}.
type score string

func (s *score) UnmarshalJSON(data []byte) error {
	var object struct {
		Score string `json:"score"`
	}
	err := json.Unmarshal(data, &object)
	if err != nil {
		err = json.Unmarshal(data, &object.Score)
	}
	*s = score(object.Score)
	return err
}

// component is a header, body, footer, button or carousel card.
type component struct {
	Text       string      `json:"text"`
	Buttons    []component `json:"buttons"`
	Cards      []component `json:"cards"`
	Components []component `json:"components"`
	Offer      *component  `json:"limited_time_offer"`
}

type number struct {
	ID      json.Number `json:"id"`
	Display string      `json:"display_phone_number"`
	Quality string      `json:"quality_rating"`
	Status  string      `json:"status"`
}

func (c *Client) read(ctx context.Context, account string) (l listing, err error) {
	l.account = account
	l.templates, err = list[template](ctx, c, account, "message_templates", templateFields)
	if err != nil {
		return l, err
	}
	l.numbers, err = list[number](ctx, c, account, "phone_numbers", numberFields)
	return l, err
}

// text returns the template's own words, a line for each part, with its placeholders unfilled.
func (t template) text() string { return strings.Join(appendText(nil, t.Components), "\n") }

func appendText(lines []string, parts []component) []string {
	for _, part := range parts {
		if part.Text != "" {
			lines = append(lines, part.Text)
		}
		if part.Offer != nil {
			lines = appendText(lines, []component{*part.Offer})
		}
		for _, inner := range [][]component{part.Buttons, part.Cards, part.Components} {
			lines = appendText(lines, inner)
		}
	}
	return lines
}

// digits returns the display number as webhooks spell it.
func (n number) digits() string {
	return strings.Map(func(r rune) rune {
		if !ascii.IsDigit(r) {
			return -1
		}
		return r
	}, n.Display)
}
