package enrich

import "capwatch/pipeline"

// Config says how to read labels from callback data. Keys match whatever their
// case, underscores and dashes, and an earlier key beats a later one.
type Config struct {
	TemplateKeys  []string `env:"CALLBACK_TEMPLATE_KEYS" envDefault:"template,template_name,tpl" doc:"Keys of the callback data that name the template. The first one present wins."`
	LanguageKeys  []string `env:"CALLBACK_LANGUAGE_KEYS" envDefault:"language,lang,template_language,language_code,locale" doc:"Keys of the callback data that give the template's language."`
	CategoryKeys  []string `env:"CALLBACK_CATEGORY_KEYS" envDefault:"category,template_category" doc:"Keys of the callback data that give the template's category."`
	CampaignKeys  []string `env:"CALLBACK_CAMPAIGN_KEYS" envDefault:"campaign,campaign_name,campaign_id,utm_campaign" doc:"Keys of the callback data that name the campaign."`
	SegmentKeys   []string `env:"CALLBACK_SEGMENT_KEYS" envDefault:"segment,segment_name,segment_id,audience" doc:"Keys of the callback data that name the segment."`
	JourneyKeys   []string `env:"CALLBACK_JOURNEY_KEYS" envDefault:"journey,journey_name,journey_id" doc:"Keys of the callback data that name the journey."`
	MaxLabelBytes int      `env:"MAX_LABEL_BYTES" envDefault:"512" doc:"The longest label."`
}

// Validate refuses a limit that would drop every label.
func (c Config) Validate() error {
	if c.MaxLabelBytes < 1 {
		return &pipeline.SettingError{Name: "CAPWATCH_MAX_LABEL_BYTES", Problem: "it is less than 1", Fix: "give a number of bytes, such as 512"}
	}
	return nil
}
