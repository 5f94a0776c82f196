package scenarios

import "github.com/assay/assay/scenarios/internal/workfile"

// questions are the prompts of an agreement phase that has no dataset. Closed ones show whether answers
// stay right, and open ones how soon two answers part. They and their answers are model-written.
// Changing them changes what a digest stands for: see generatorVersion.
var questions = []struct{ text, expected string }{
	{"What is the capital of Canada? Answer with the city only.", "Ottawa"},
	{"Explain in three sentences why the sky is blue.", ""},
	{"What is 17 times 23? Answer with the number only.", "391"},
	{"Write a Python function that reverses a string.", ""},
	{"Which planet is closest to the Sun? Answer in one word.", "Mercury"},
	{"Write a four-line poem about a lighthouse in winter.", ""},
	{"Translate the word \"cheese\" into French. Answer in one word.", "fromage"},
	{"Give three tips for keeping bread fresh.", ""},
	{"How many minutes are there in three hours? Answer with the number only.", "180"},
	{"Describe the difference between a process and a thread.", ""},
	{"Which gas do plants take from the air for photosynthesis? Answer with its name only.", "carbon dioxide"},
	{"Write a polite two-sentence email that moves a meeting to Thursday.", ""},
	{"Who wrote the novel Pride and Prejudice? Answer with the name only.", "Jane Austen"},
	{"Continue this story: The last train had left, and the platform was not quite empty.", ""},
	{"What is the square root of 144? Answer with the number only.", "12"},
	{"Write an SQL query that counts the orders of each customer in a table named orders.", ""},
	{"Which is the largest ocean on Earth? Answer with its name only.", "Pacific"},
	{"Explain compound interest to a child of ten.", ""},
	{"What is the plural of \"mouse\", the animal? Answer in one word.", "mice"},
	{"List the steps for mending a flat bicycle tyre.", ""},
	{"A shelf holds 45 books. I take away 18 and add 7. How many are there now? Answer with the number only.", "34"},
	{"Summarise in one sentence: The council met on Monday. It voted to repair the bridge, and put off the new library until spring.", ""},
	{"Which element has the chemical symbol Fe? Answer in one word.", "iron"},
	{"Write a JSON object that describes a dog, with the keys name, age and breed.", ""},
	{"In which year did people first land on the Moon? Answer with the year only.", "1969"},
	{"Explica en dos frases por qué cambian las estaciones del año.", ""},
	{"Which number comes next: 3, 6, 12, 24? Answer with the number only.", "48"},
	{"Compare trains and aeroplanes for a journey of 500 kilometres.", ""},
	{"Which day comes two days after Friday? Answer in one word.", "Sunday"},
	{"Write a shell command that finds the five largest files in a folder, and explain it.", ""},
	{"What is the binary number 101101 in decimal? Answer with the number only.", "45"},
	{"Nenne drei Gründe, eine Fremdsprache zu lernen.", ""},
	{"What is the capital of Kenya? Answer with the city only.", "Nairobi"},
	{"Correct the grammar: Me and him goes to the market every days.", ""},
	{"What is 15 percent of 240? Answer with the number only.", "36"},
	{"Show step by step that the sum of two odd numbers is even.", ""},
	{"Which organ pumps blood around the body? Answer in one word.", "heart"},
	{"Suggest five names for a bakery beside a river.", ""},
	{"Which HTTP status code means Not Found? Answer with the number only.", "404"},
	{"请用两句话介绍长城。", ""},
	{"How many sides has a hexagon? Answer with the number only.", "6"},
	{"Explain what a hash table is, and when it is slow.", ""},
	{"In which country is Machu Picchu? Answer with the country only.", "Peru"},
	{"Write a short dialogue in which a customer returns a broken kettle.", ""},
	{"What is the past tense of \"bring\"? Answer in one word.", "brought"},
	{"Plan a simple dinner for four people who eat no meat.", ""},
	{"A car goes 60 kilometres an hour for 2.5 hours. How many kilometres is that? Answer with the number only.", "150"},
	{"Décris en trois phrases une promenade en forêt.", ""},
	{"Who painted the Mona Lisa? Answer with the name only.", "Leonardo da Vinci"},
	{"Give one argument for and one against working from home.", ""},
}

func questionRows() []row {
	rows := make([]row, len(questions))
	for i, q := range questions {
		rows[i].place = int64(i)
		rows[i].Turns = []workfile.Turn{{Messages: []workfile.Message{{Role: "user", Content: q.text}}, Expected: q.expected}}
	}
	return rows
}
