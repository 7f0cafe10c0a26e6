package task

// This file decides which of two classes is the one to detect.

import "regexp"

var (
	restName = regexp.MustCompile(`(?i)^(rest(ing)?|idle|none|false|null|nothing|neutral|relax(ed)?|baseline|background|other|` +
		`no[n_ -]*(target|command|gesture|control))$`)
	controlName = regexp.MustCompile(`(?i)^((healthy[_ -]*)?controls?|healthy|normal|ctr?l|hc|cn|nc|td|neg(ative)?|no|sham|placebo)$`)
)

// IsRest reports whether a class is named like rest, that is, like the absence of a command.
func IsRest(class string) bool { return restName.MatchString(class) }

// positiveAmong returns which of two classes is to be detected. That is the second, as in scikit-learn, unless only it is named like
// rest or like the controls. Otherwise the sensitivity for "ADHD" against "control" would be that of the controls.
func positiveAmong(classes []string) int {
	isNegative := func(class string) bool { return IsRest(class) || controlName.MatchString(class) }
	if len(classes) == 2 && isNegative(classes[1]) && !isNegative(classes[0]) {
		return 0
	}
	return 1
}
