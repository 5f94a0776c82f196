package prose

import "strings"

// A class is a set of words of which any can stand in another's place in a sentence.
type class uint8

const (
	opener class = iota
	determiner
	person
	trait
	thing
	quality
	place
	setting
	verb
	motion
	act
	adverb
	where
	way
	with
	joiner
	classes
)

// Every word is one token after a space in the tokenizers of GPT-2, SmolLM2 and BERT, and has two to
// six letters. Every class has words of labelLetters letters. A word listed twice is drawn twice as
// often. Changing a list changes every prompt.
var vocabulary = [classes]string{
	opener:     "The The The The Our Her His This That Each Your Every Their",
	determiner: "my the the the the the the our her his this that each your every their",
	person: `girl king cook lady aunt poet host chef child woman guest judge nurse guard queen uncle owner
		pilot coach driver friend farmer doctor mother father sister writer artist worker singer`,
	trait: "kind calm wise tall busy poor rich good fair young happy quiet tired proud brave eager gentle clever honest",
	thing: `book lamp coat ring bell boat card desk drum flag gift rope seed shoe tool note coin bowl cake fish
		ball chair table clock glass plate paper stone brush knife shirt wheel photo letter basket bottle
		camera ticket flower mirror jacket`,
	quality: `blue dark long fine pink gray soft huge tiny warm cold nice wide real small large green white
		black brown heavy clean plain round yellow little simple golden wooden broken`,
	place: `road lake farm hill town park gate barn camp hall shop port yard wall path bank mill door tree house
		river field store hotel beach tower court garden market bridge school forest office church street castle`,
	setting: "dark busy wide cold long main next calm huge quiet small large empty green local narrow modern nearby famous lovely",
	verb:    "took kept held sold left made sent used lost found moved built chose fixed bought needed wanted picked shared opened",
	motion:  "went came rode drove moved walked rushed",
	act:     "left sang came rose spoke slept stood smiled waited agreed called rested",
	adverb:  "then soon once also just often never later still always slowly simply",
	where:   "by at near from behind beside",
	way:     "to by past near from toward around behind",
	with:    "with",
	joiner:  "as and but when once while after before",
}

const (
	labelBits    = 7
	labelLetters = 4
)

// Label words are one token with and without a space before them, so that two prompts whose first
// words differ differ in their first token.
var labels = [1 << labelBits]word(pack(`
	area ball band bank base bear bell bird boat bone book camp card case cell city
	club code cook copy core cost data date door edge face fact farm file film fire
	fish flow food foot form game gate girl goal gold hair hall hand head heat hill
	home hour iron item lake land leaf life lift line link list load lock mail mark
	meal mind moon name news note page pair park part path plan play pool port post
	race rain rate rest ride risk road rock role room root rule seat seed ship shop
	show side sign site size song spot star step task team term test text time tool
	town tree turn type unit view walk wall wave week wind wood word work year zone`))

// A word is a space and up to six letters, lowest byte first, with the number of letters in the
// top byte. Rendering writes it with one store.
type word uint64

const maxLetters = 6

func (w word) letters() int { return int(w >> 56) }

func (w word) lower() word { return w | 0x20<<8 }

func pack(list string) []word {
	var words []word
	for s := range strings.FieldsSeq(list) {
		w := word(len(s))<<56 | ' '
		for i := range len(s) {
			w |= word(s[i]) << (8 * (i + 1))
		}
		words = append(words, w)
	}
	return words
}

// byLength holds the vocabulary by class and number of letters.
var byLength = func() (table [classes][maxLetters + 1][]word) {
	for c, list := range vocabulary {
		for _, w := range pack(list) {
			table[c][w.letters()] = append(table[c][w.letters()], w)
		}
	}
	return table
}()
