package console

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/risk"
	"capwatch/internal/feature/audience"
)

const shownCuts, shownSegments = 5, 12

func (c *Console) askForAudience(v *visit) error {
	if err := v.needOne(); err != nil {
		return err
	}
	return v.show("audience", "Check an audience", c.config.maxUploadMB())
}

func (c *Console) takeAudience(v *visit) error {
	if err := v.needOne(); err != nil {
		return err
	}
	return c.receive(v, "/audience", 1)
}

// checked is an audience with its verdicts.
type checked struct {
	business string
	file     *audience.File
	answer   *audience.Preflight
	problem  error // that the user can answer
}

// withChecked calls then once the upload has been checked. A list is thus the very one whose forecast was shown.
func (c *Console) withChecked(v *visit, then func(upload, checked) error) error {
	u, err := v.held()
	if err == nil {
		err = v.needOne()
	}
	if err != nil {
		return err
	}
	advisor, business := v.Advisor, v.Scope.Business
	return await(v, "Checking", taskOptions{key: u.key(), keep: uploadLife}, func(ctx context.Context, t *task) (found checked, err error) {
		t.note("Reading " + u.Files[0].Name)
		config, at, problem := u.Answers.apply(c.config.Files)
		if found.business, found.problem = business, problem; problem == nil {
			found.file, found.problem = audience.ReadFile("-", u.Files[0].open(), config)
		}
		if found.problem == nil {
			if problem, rows := commonestProblem(found.file); 2*rows > len(found.file.Recipients) {
				found.problem = fmt.Errorf("most rows cannot be used: %s", problem)
			}
		}
		if found.problem == nil {
			t.note("Reading the history of " + textfmt.Plural(len(found.file.Recipients), "recipient") + ".")
			found.answer, err = advisor.Check(ctx, found.file.Recipients, audience.Plan{At: at})
		}
		return found, err
	}, func(found checked, err error) error {
		if err == nil && found.business != business {
			err = problem{http.StatusNotFound, "That audience was checked for another business. Bring it again for this one."}
		}
		if err != nil {
			return err
		}
		return then(u, found)
	})
}

func (c *Console) forecast(v *visit) error {
	return c.withChecked(v, func(u upload, found checked) error {
		page := map[string]any{"Questions": v.questionsFor(u, found.problem, "recipient", "user_id", "segment")}
		if found.problem == nil {
			s := found.answer.Summary
			page["Summary"], page["Warnings"], page["Segments"] = s, warnings(found), s.Segments[:min(len(s.Segments), shownSegments)]
			if s.ExpectedRate != nil {
				page["Rate"], page["Cuts"] = *s.ExpectedRate, risk.Telling(s.Cuts, *s.ExpectedRate, shownCuts)
			}
		}
		return v.show("forecast", "The forecast", page)
	})
}

func warnings(found checked) (texts []string) {
	for _, warning := range found.file.Warnings {
		texts = append(texts, warning.Error())
	}
	if problem, rows := commonestProblem(found.file); rows > 0 {
		texts = append(texts, fmt.Sprintf("%s could not be used, most often for this: %s", textfmt.Plural(found.answer.Summary.Invalid, "row"), problem))
	}
	return texts
}

func commonestProblem(file *audience.File) (problem string, rows int) {
	counts := map[string]int{}
	for _, r := range file.Recipients {
		if counts[r.Problem]++; r.Problem != "" && counts[r.Problem] > rows {
			problem, rows = r.Problem, counts[r.Problem]
		}
	}
	return problem, rows
}

func (c *Console) cleanList(v *visit) error {
	query := v.r.URL.Query()
	maxRisk, err := strconv.ParseFloat(query.Get("max_risk"), 64)
	format := query.Get("format")
	if inRange := maxRisk >= 0 && maxRisk <= 1; err != nil || !inRange || format != "csv" && format != "xlsx" {
		return problem{http.StatusBadRequest, "Choose a cut and a format."}
	}
	return c.withChecked(v, func(_ upload, found checked) error {
		if found.problem != nil {
			return problem{http.StatusBadRequest, found.problem.Error()}
		}
		var list bytes.Buffer
		if err := found.file.WriteClean(format, &list, found.answer.Within(maxRisk)); err != nil {
			return err
		}
		return v.download("to-send."+format, &list)
	})
}
