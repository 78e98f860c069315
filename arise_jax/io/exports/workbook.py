"""A scorecard as a workbook with live formulas, into which a technician pastes a plate.

It uses only functions of Excel 2007, which LibreOffice has too. No name of the user's stands in a formula: each is in a
cell. A missing value is the empty text, and a cell that stops a sample's call, or that lies beyond a limit, is one of a
few words.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from arise_jax.data.beyond import HAIR, HIGH, LOW
from arise_jax.data.preparation.extremes import CODES, Limits
from arise_jax.io.exports import rules
from arise_jax.io.exports.sheets import ROW, Computed, Sheet, across, workbook_file
from arise_jax.model.new_samples import UNLIKELY_COUNT
from arise_jax.model.recipe import MEASURED, Pool, Recipe
from arise_jax.support.formulas import TIE, Expression, Language, Name, Table, in_full

N_SAMPLES = 384
# With more features, the workbook takes a sample's total count only from its own column.
_MOST_ADDED_UP = 2000
_N_COLUMNS = 16_384
_HUGE = 1e300
_TEXT, _NEGATIVE, _ZERO, _CODE = '"text"', '"negative"', '"zero"', '"code"'
_WORD_OF_SIDE = {LOW: '"low"', HIGH: '"high"'}
# These references outlast the deleting of rows and columns from the plate.
_WHOLE_PLATE, _HEADER_ROW = "Plate!$1:$1048576", "INDEX(plate,1,0)"
_STEPS = (
    "1. Save a copy for each plate. Clear its sheet Plate, and paste your table at the cell A1: a header, and a row "
    f"for each of up to {N_SAMPLES} samples. The first column names the samples. The features may come in any order, "
    "and other columns do no harm.",
    "2. Read the sheet Results. Its last column says why a sample has no call, or what it lacks.",
    "3. The sheet Points has each feature's points. They come from the sheet Scorecard, along straight lines between "
    "its values, and add up to the score.",
)


class _Excel(Language):
    spellings: ClassVar = {
        **{sign: f"{{}}{sign}{{}}" for sign in "+-*/^"},
        # A higher power would be an error. In a prediction, it makes no difference.
        **{"minus": "-{}", "exp": "EXP(MIN(700,{}))", "log2": "LOG({},2)", "min": "MIN({})", "max": "MAX({})"},
    }
    separator: ClassVar = ","

    def __init__(self, constants: Sheet) -> None:
        self.cells: dict[str, str] = {}
        """The address that each name stands for."""
        self._constants = constants
        # Each is written to the sheet once.
        self._labels, self._table = cache(self._add_labels), cache(self._add_table)

    def name(self, name: str) -> str:
        return self.cells[name]

    def lookup(self, table: Table, at: str) -> str:
        return _along(at, *self._table(table))

    def ladder(self, of: str, cutoffs: list[str], labels: tuple[Any, ...]) -> str:
        return f"INDEX({self._labels(labels)},1+{'+'.join(f'({of}>{cutoff})' for cutoff in cutoffs)})"

    def highest(self, of: list[str], labels: tuple[Any, ...]) -> str:
        # The label's place is 1 more than the count of those numbers, from the first on, that all stay below the top.
        is_below = [f"(MAX({','.join(of[:count])})<MAX({','.join(of)})-{TIE})" for count in range(1, len(of))]
        return f"INDEX({self._labels(labels)},1+{'+'.join(is_below)})"

    def if_known(self, expression: Expression, measured: str) -> str:
        """Its value for that measured one, and otherwise a missing value."""
        self.cells[MEASURED.name] = measured
        cells = list(dict.fromkeys(self.cells[part.name] for part in expression.parts() if isinstance(part, Name)))
        return f'IF(COUNT({",".join(cells)})={len(cells)},IFERROR({self.spell(expression)},""),"")'

    def _add_labels(self, labels: tuple[Any, ...]) -> str:
        return self._constants.address(self._constants.add_row(["Labels", *labels]), 2, len(labels))

    def _add_table(self, table: Table) -> list[str]:
        sheet, width = self._constants, len(table.inputs)
        first = sheet.add_row([table.headings[0], *table.inputs])
        sheet.add_row([table.headings[1], *table.outputs])
        inputs, outputs = ([sheet.address(row, 2 + place) for place in range(width)] for row in (first, first + 1))
        sheet.add_row(["Slope", *_slopes(inputs, outputs)])
        return [sheet.address(first + offset, 2, width) for offset in range(3)]


def workbook_of(recipe: Recipe) -> bytes:
    return _Workbook(recipe).file()


class _Workbook:
    """Each step adds columns to the sheets that have a row for each sample, and returns their addresses."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._results = Sheet("Results", [20, *[16] * len(recipe.formula.results), 60])
        self._points, self._working = Sheet("Points"), Sheet("Working")
        self._scorecard, self._constants = Sheet("Scorecard", [28, 14]), Sheet("Constants", [44, 14])
        self._columns, self._pooled = Sheet("Columns", [40, 14]), Sheet("Pooled")
        self._excel = _Excel(self._constants)
        self._last = self._constant("Last column of the plate", self._last_column())
        self._codes = self._constants.address(self._constants.add_row(["Codes for missing", *CODES]), 2, len(CODES))
        self._mark = self._constant("Decimal mark", Computed("MID(1/2,2,1)"))
        self._spellings = {side: self._constant(*_spellings_of(side, recipe)) for side in _WORD_OF_SIDE}
        self._columns.add_row(["Name", "Times in the header", "Column"], is_heading=True)
        self._reasons: list[tuple[str, str]] = []
        """For each reason to give no call, its condition and its words."""

    def file(self) -> bytes:
        recipe = self._recipe
        self._is_used = self._working.add_column("Row is used", f"COUNTA(INDEX(plate,{ROW},0))>0")
        named = list(dict.fromkeys([*recipe.features, *recipe.reference_features]))
        clr = [name for pool in recipe.pools if pool.centre for name in pool.features]
        rows = self._find([*named, *(name for name in clr if name not in named)])
        self._require_columns(rows)
        card = self._card()
        measured = self._measured({name: rows[name] for name in named})
        for pool in recipe.pools:
            self._pool(pool, [cell for name, cell in measured.items() if name in pool.features])
        self._shifts(measured)
        values = self._values(measured)
        references = [measured[name] for name in named[len(values) :]]
        warning, has_call = self._judge(values, self._are_measured(rows, values), references, card)
        sample = f'IF({self._is_used},IF(ISBLANK(INDEX(plate,{ROW},1)),"row {ROW}",INDEX(plate,{ROW},1)),"")'
        for sheet in (self._results, self._points):
            sheet.add_column("sample", sample)
        self._scores(values, card, has_call)
        self._lines(card, has_call)
        self._results.add_column("warning", warning)

        sheets = [self._read_me(), self._plate(named), self._results, self._points, self._scorecard, self._working]
        sheets += [sheet for sheet in (self._columns, self._constants, self._pooled) if sheet.rows]
        names = {"plate": _WHOLE_PLATE, "headers": f"INDEX(plate,1,1):INDEX(plate,1,{self._last})"}
        return workbook_file(sheets, names, N_SAMPLES)

    def _read_me(self) -> Sheet:
        recipe, sheet = self._recipe, Sheet("Read me", [110])
        totals = [
            f"Give counts. A column '{pool.total}' must hold each sample's total over the {len(pool.features):,} "
            f"features of the study{_of_block(recipe, pool)}"
            + (", unless the plate has them all." if len(pool.features) <= _MOST_ADDED_UP else ".")
            for pool in recipe.pools
            if pool.centre is None
        ]
        needs = ["The sheet Columns lists the columns that the plate needs. Give values as the model's input had them."]
        sites = [f"The sites are: {', '.join(card.site for card in recipe.cards if card.site is not None)}."]
        sections = {
            "A scorecard that arise-jax wrote": _STEPS,
            "This model": [*needs, *totals, *recipe.notes, *(sites if recipe.site_column else [])],
            "Missing and doubtful values": rules.SUMMARY,
        }
        for heading, lines in sections.items():
            sheet.add_row([heading], is_heading=True)
            for line in [*lines, ""]:
                sheet.add_row([line.replace("`", "")])
        return sheet

    def _plate(self, named: list[str]) -> Sheet:
        recipe, sheet = self._recipe, Sheet("Plate", is_locked=False)
        further = [name for pool in recipe.pools for name in (pool.features if pool.centre else [pool.total])]
        site = [recipe.site_column] if recipe.site_column else []
        sheet.add_row(["sample", *site, *dict.fromkeys([*named, *further])], is_heading=True)
        return sheet

    def _constant(self, title: str, content: Any) -> str:
        return self._constants.address(self._constants.add_row([title, content]), 2)

    def _last_column(self) -> Computed:
        return Computed(f"MAX(IF(ISBLANK({_HEADER_ROW}),1,COLUMN({_HEADER_ROW})))", is_array=True)

    def _find(self, names: Sequence[str]) -> dict[str, int]:
        """Look for these names in the plate's header. The result has their rows in the sheet Columns."""
        rows = {}
        for name in names:
            # MATCH would ignore letter case, take * for a wildcard, and fail on a long name.
            is_it = f"IF(ISERROR(headers),0,--EXACT(TRIM(headers),TRIM($A{ROW})))"
            column = f"IF($B{ROW}=1,SUM({is_it}*COLUMN(headers)),0)"
            rows[name] = self._columns.add_row([name, Computed(f"SUM({is_it})", True), Computed(column, True)])
        return rows

    def _range_of(self, rows: Mapping[str, int], column: int) -> str:
        return self._columns.address(min(rows.values()), column, height=len(rows))

    def _require_columns(self, rows: Mapping[str, int]) -> None:
        names, counts, columns = (self._range_of(rows, column) for column in (1, 2, 3))
        first = f"MATCH(0,{columns},0)"
        what = f'IF(INDEX({counts},{first})=0,"lacks","repeats")'
        found = f'IF(MIN({columns})>0,"","the plate "&{what}&" the column "&INDEX({names},{first}))'
        fault = self._constant("Fault of the header", Computed(found))
        self._reasons.append((f'{fault}<>""', fault))

    def _cell_of(self, row: int) -> tuple[str, str]:
        """The condition that the plate has the column of that row of Columns, and a sample's cell in it."""
        column = self._columns.address(row, 3)
        return f"AND({self._is_used},{column}>0)", f"INDEX(plate,{ROW},{column})"

    def _card(self) -> str | None:
        """The number of each sample's card, if there is a choice."""
        recipe = self._recipe
        if recipe.site_column is None:
            return None
        sites = [card.site for card in recipe.cards if card.site is not None]
        listed = self._constants.address(self._constants.add_row(["Sites", *sites]), 2, len(sites))
        is_there, cell = self._cell_of(self._find([recipe.site_column])[recipe.site_column])
        other = len(recipe.cards) if len(recipe.cards) > len(sites) else 0
        site = self._working.add_column("Site", f'IF({is_there},IFERROR(TRIM({cell}),""),"")')
        found = f"IFERROR(MATCH(1,--EXACT(TRIM({listed}),{site}),0),{other})"
        card = self._working.add_column("Scorecard", found, is_array=True)
        self._reasons.append((f"{card}=0", f'"{rules.UNKNOWN_SITE}"'))
        return card

    def _measured(self, rows: Mapping[str, int]) -> dict[str, str]:
        recipe, cells = self._recipe, {}
        for name, row in rows.items():
            is_there, cell = self._cell_of(row)
            number, is_code = cell, self._is_code(cell)
            # In the panel, other codes are known by the value that they give.
            if name not in recipe.features:
                is_unlikely = f"AND({cell}>={UNLIKELY_COUNT},{is_code})" if name in recipe.counts else is_code
                number = f'IF({is_unlikely},"",{number})'
            if name in recipe.counts:
                number = f'IF({cell}<0,IF({is_code},"",{_NEGATIVE}),{number})'
            if recipe.zeros_missing:
                number = f'IF({cell}=0,"",{number})'
            if name in self._recipe.never_zero:
                number = f"IF({cell}=0,{_ZERO},{number})"
            other = f'IF({_is_text(cell)},{self._beyond_limit(cell)},"")'
            formula = f'IF({is_there},IF(ISNUMBER({cell}),{number},{other}),"")'
            cells[name] = self._working.add_column(name, formula)
        self._refuse_cells(list(cells.values()), _TEXT, rules.TEXT)
        self._refuse_cells(list(cells.values()), _NEGATIVE, rules.NEGATIVE)
        self._refuse_cells(list(cells.values()), _ZERO, rules.ZERO)
        return cells

    def _beyond_limit(self, cell: str) -> str:
        """Of a cell with text: the limit that it gives, or the word for its side, or else the word for text."""
        written = f'TRIM(SUBSTITUTE(MID(TRIM({cell}),2,40),"=",""))'
        # Either mark is a decimal one, but in 1,000 it means what it does on this computer.
        could_group = f'AND(ISNUMBER(FIND(LEFT(RIGHT("xxxx"&{written},4)),".,")),LEFT({written})<>"0")'
        with_own_mark = f'SUBSTITUTE(SUBSTITUTE({written},".",{self._mark}),",",{self._mark})'
        # With an exponent, no text passes for a date. With the factor, the limit in >999 passes for no code.
        number = f'VALUE(IF({could_group},{written},{with_own_mark})&"E0")*(1+{HAIR:G})'
        word = _TEXT
        for side, listed in self._spellings.items():
            is_listed = f'ISNUMBER(FIND("|"&SUBSTITUTE(UPPER({cell})," ","")&"|",{listed}))'
            word = f"IF({is_listed},{_WORD_OF_SIDE[side]},{word})"
        return f'IFERROR(IF(FIND(LEFT(TRIM({cell})),"<>≤≥*"),{number}),{word})'

    def _is_code(self, cell: str) -> str:
        return f"ISNUMBER(MATCH({cell},{self._codes},0))"

    def _refuse_cells(self, cells: list[str], word: str, reason: str) -> None:
        place = f"MATCH({word},{across(cells)},0)"
        self._reasons.append((f"ISNUMBER({place})", f'"{reason}"&INDEX({across(cells).replace(ROW, "$1")},{place})'))

    def _pool(self, pool: Pool, measured: list[str]) -> None:
        """`measured` are the cells of those of its features that have a column of their own."""
        given = '""'
        if pool.centre is None:
            is_there, cell = self._cell_of(self._find([pool.total])[pool.total])
            given = f'IF({is_there},IF(ISNUMBER({cell}),{cell},""),"")'
        total = given = self._working.add_column(f"{pool.total}, as given", given)
        if pool.centre or len(pool.features) <= _MOST_ADDED_UP:
            total = self._added_up(pool, given)
        self._excel.cells[pool.total] = total
        if pool.centre is None:
            is_short = f"SUM({','.join(measured)})>SUM({total})*(1+{TIE})"
            self._reasons.append((is_short, f'"{rules.NO_TOTAL}"'))

    def _added_up(self, pool: Pool, given: str) -> str:
        """The total of the pool's columns, unless it is given. The CLR's centre comes with it."""
        self._columns.add_row([f"For {pool.total}"], is_heading=True)
        columns = self._range_of(self._find(pool.features), 3)
        is_whole = self._constant(f"The plate has all for {pool.total}", Computed(f"MIN({columns})>0"))
        marks = Computed(f"ISNUMBER(MATCH(COLUMN({_HEADER_ROW}),{columns},0))", True, _N_COLUMNS)
        row = self._pooled.add_row([marks])
        is_pooled = f"Pooled!$A${row}:INDEX(Pooled!${row}:${row},{self._last})"
        cells = f"INDEX(plate,{ROW},1):INDEX(plate,{ROW},{self._last})"
        is_needed = f"AND({self._is_used},{is_whole},NOT(ISNUMBER({given})))"

        def over_pool(function: str, of_number: str, of_other: str = '""') -> str:
            return f"{function}(IF({is_pooled},IF(ISNUMBER({cells}),{of_number},{of_other})))"

        is_code = self._is_code(cells)
        is_unfit = f"IF({cells}<0,1-{is_code},({cells}>={UNLIKELY_COUNT})*{is_code})"
        unfit = f"IF({is_needed},{over_pool('SUM', is_unfit, f'--{_is_text(cells)}')},0)"
        n_unfit = self._working.add_column(f"Unfit cells for {pool.total}", unfit, is_array=True)
        self._reasons.append((f"{n_unfit}>0", '"text, a code or a negative value among the counts"'))
        added = f"IF({is_needed},{over_pool('SUM', f'{cells}*({cells}>0)')},{given})"
        total = self._working.add_column(pool.total, added, is_array=True)
        if pool.centre:
            share, least = f"{cells}/{total}", in_full(pool.least_share)
            is_known = f"{cells}>0" if self._recipe.zeros_missing else f"{cells}>=0"
            mean = over_pool("AVERAGE", f"IF({is_known},LOG(IF({share}>{least},{share},{least}),2))")
            formula = f'IF(SUM({total})>0,{mean},"")'
            self._excel.cells[pool.centre] = self._working.add_column(pool.centre, formula, is_array=True)
        return total

    def _shifts(self, measured: Mapping[str, str]) -> None:
        for one in self._recipe.references:
            cells = []
            for name, level in zip(one.features, one.levels, strict=True):
                formula = self._excel.if_known(one.logarithm - level, measured[name])
                cells.append(self._working.add_column(f"{name}, from its level", formula))
            function = "MEDIAN" if one.by_median else "AVERAGE"
            average = f'IF(COUNT({across(cells)})>0,{function}({across(cells)}),"")'
            self._excel.cells[one.shift] = self._working.add_column(one.shift, average)

    def _values(self, measured: Mapping[str, str]) -> list[str]:
        recipe, cells = self._recipe, []
        readings = {column: one for one in recipe.readings for column in one.columns}
        for column, (name, lower, upper) in enumerate(zip(recipe.features, *recipe.usual, strict=True)):
            reading, cell = readings[column], measured[name]
            value = self._excel.if_known(reading.value, cell)
            is_far = f"IFERROR(MEDIAN({in_full(lower)},{in_full(upper)},{value})<>{value},FALSE)"
            # A code that is taken for a count has spoiled its sample's total or median too.
            instead = _CODE if reading.pool or name in recipe.reference_features else '""'
            formula = f"IF(IF({self._is_code(cell)},{is_far},FALSE),{instead},{value})"
            # A value beyond a limit is missing too if its sample lacks the references.
            is_known = f"ISNUMBER({self._excel.if_known(reading.value, '1')})"
            for word, numbers in zip(_WORD_OF_SIDE.values(), rules.stand_ins_of(recipe), strict=True):
                formula = f'IF({cell}={word},IF({is_known},{in_full(numbers[column])},""),{formula})'
            cells.append(self._working.add_column(f"value of {name}", formula))
        self._refuse_cells(cells, _CODE, "a code for a missing value as the ")
        return cells

    def _are_measured(self, rows: Mapping[str, int], values: list[str]) -> str:
        """A range with 1 for each value that tells of its sample's units, as one beyond an outer limit does not."""
        recipe, cells = self._recipe, []
        for name, value, middle in zip(recipe.features, values, np.mean(recipe.stand_ins, axis=0), strict=True):
            _, cell = self._cell_of(rows[name])
            has_number = f"ISNUMBER(-RIGHT(TRIM({cell})))"
            is_inner = f'ISNUMBER(FIND(LEFT(TRIM({cell})),IF({value}<{in_full(middle)},"*>≥","*<≤")))'
            formula = f"IF(ISNUMBER({value}),IF(OR(ISNUMBER({cell}),AND({has_number},{is_inner})),1,0),0)"
            cells.append(self._working.add_column(f"{name} was measured", formula))
        return across(cells)

    def _judge(self, values: list[str], is_measured: str, references: list[str], card: str | None) -> tuple[str, str]:
        """The formula of each sample's warning, and the cell that says whether it has a call."""
        cards, add, panel = self._recipe.cards, self._working.add_column, across(values)
        n_known = add("Values known", f"COUNT({panel})")
        n_measured = add("Values measured", f"SUM({is_measured})")
        count = partial(self._count_beyond, panel=panel, is_measured=is_measured, card=card)
        n_far = count("off the scale", [one.scale for one in cards])
        n_unseen = count("outside the training range", [one.seen for one in cards])
        self._reasons.append((f"{n_known}=0", f'"{rules.NO_VALUE}"'))
        self._reasons.append((f"AND(2*{n_far}>{n_measured},{n_far}>={min(2, len(values))})", f'"{rules.OFF_SCALE}"'))
        found = '""'
        for condition, words in reversed(self._reasons):
            found = f"IF({condition},{words},{found})"
        reason = add("Reason for no call", f'IF({self._is_used},{found},"")')
        has_call = add("Has a call", f'AND({self._is_used},{reason}="")')

        n_counted = f"{n_known}-COUNT({across(references)})" if references else n_known
        n_missing = add("Values missing", f"{len(values) + len(references)}-{n_counted}")
        n_left = f"COUNTA(INDEX(plate,{N_SAMPLES + 2},1):INDEX(plate,{4 * N_SAMPLES + 2},{self._last}))"
        too_many = f'IF({n_left}>0,"; the plate has more than {N_SAMPLES} samples, and the rest have no results","")'
        is_unseen = f"AND(2*{n_unseen}>={n_measured},{n_unseen}>={rules.FEWEST_UNSEEN})"
        counts = [(f"{n_missing}>0", n_missing, rules.MISSING), (f"{n_far}>0", n_far, rules.FAR)]
        counts.append((is_unseen, n_unseen, rules.UNSEEN))
        of_call = "&".join(f'IF({applies},"; "&{count}&"{words}","")' for applies, count, words in counts)
        remarks = [
            f'IF({has_call},{of_call},"; {rules.NO_CALL}"&{reason})',
            self._constant("Further samples", Computed(too_many)),
        ]
        return f'IF({self._is_used},MID({"&".join(remarks)},3,2000),"")', has_call

    def _count_beyond(self, title: str, by_card: list[Limits], panel: str, is_measured: str, card: str | None) -> str:
        """How many of a sample's measured values lie beyond its card's limits. A 0 is the same in all units."""
        limits = []
        for side, word in enumerate(["below", "above"]):
            numbers = [np.clip(one[side], -_HUGE, _HUGE) for one in by_card]
            rows = [self._constants.add_row([f"A value is {title} {word}", *one]) for one in numbers]
            block = self._constants.address(rows[0], 2, len(self._recipe.features), len(rows))
            limits.append(f"INDEX({block},MAX(1,{card}),0)" if card else block)
        is_beyond = f"{is_measured}*({panel}<>0)*(({panel}<{limits[0]})+({panel}>{limits[1]}))"
        return self._working.add_column(f"Values {title}", f"SUMPRODUCT({is_beyond})")

    def _scores(self, values: list[str], card: str | None, has_call: str) -> None:
        recipe, sheet = self._recipe, self._scorecard
        width, per_card = recipe.cards[0].scorecard.knots.shape[1], len(recipe.formula.scores) * len(values)
        titles = [f"{title} {number + 1}" for title in ("Value", "Points", "Slope") for number in range(width)]
        sheet.add_row(["Feature", "Score", *titles, "Site" if card else None], is_heading=True)
        for one in recipe.cards:
            for score, by_feature in zip(one.formula.scores, one.scorecard.points, strict=True):
                for name, knots, points in zip(recipe.features, one.scorecard.knots, by_feature, strict=True):
                    cells = [sheet.address(len(sheet.rows) + 1, 3 + place) for place in range(2 * width)]
                    sheet.add_row([name, score, *knots, *points, *_slopes(cells[:width], cells[width:]), one.site])

        def part(row: int, number: int) -> str:
            if card is None:
                return sheet.address(row + 1, 3 + number * width, width)
            block = sheet.address(2, 3 + number * width, width, per_card * len(recipe.cards))
            return f"INDEX({block},({card}-1)*{per_card}+{row},0)"

        for place, score in enumerate(recipe.formula.scores):
            cells = []
            for row, (name, value) in enumerate(zip(recipe.features, values, strict=True), place * len(values) + 1):
                line = _along(value, *(part(row, number) for number in range(3)))
                formula = f'IF({has_call},IF(ISNUMBER({value}),{line},0),"")'
                cells.append(self._points.add_column(f"points_{name}{score.removeprefix('score')}", formula))
            self._excel.cells[score] = self._results.add_column(score, f'IF({has_call},SUM({across(cells)}),"")')

    def _lines(self, card: str | None, has_call: str) -> None:
        for lines in zip(*(one.formula.lines for one in self._recipe.cards), strict=True):
            texts = [self._excel.spell(line.expression) for line in lines]
            text = texts[0] if len(set(texts)) == 1 else f"CHOOSE({card},{','.join(texts)})"
            sheet = self._results if lines[0].is_result else self._working
            self._excel.cells[lines[0].name] = sheet.add_column(lines[0].name, f'IF({has_call},{text},"")')


def _of_block(recipe: Recipe, pool: Pool) -> str:
    if len(recipe.readings) == 1:
        return ""
    return f" that are in the block of {next(name for name in recipe.features if name in pool.features)}"


def _spellings_of(side: int, recipe: Recipe) -> tuple[str, str]:
    """A title, and the words for a value on that side of a limit, between bars."""
    words = [word for kind, own in rules.sides_read(recipe).items() if own == side for word in rules.SPELLINGS[kind]]
    return f"Words for a {_WORD_OF_SIDE[side]} value", f"|{'|'.join(words)}|"


def _is_text(cell: str) -> str:
    """Of a cell that is no number: whether it holds anything but a spelling of a missing value."""
    return f'IF(ISNA({cell}),FALSE,ISERROR(FIND("|"&UPPER(TRIM({cell}))&"|","|{"|".join(rules.GAPS)}|")))'


def _slopes(inputs: list[str], outputs: list[str]) -> Iterator[Computed | int]:
    """From each point to the next. The line is flat after the last."""
    for start, stop, first, second in zip(inputs, inputs[1:], outputs, outputs[1:], strict=False):
        yield Computed(f"IF({stop}>{start},({second}-{first})/({stop}-{start}),0)")
    yield 0


def _along(at: str, inputs: str, outputs: str, slopes: str) -> str:
    onwards = f"LOOKUP({at},{inputs},{outputs})+LOOKUP({at},{inputs},{slopes})*({at}-LOOKUP({at},{inputs}))"
    return f"IF({at}<=MIN({inputs}),INDEX({outputs},1),{onwards})"
