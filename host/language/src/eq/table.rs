//! REW's formatted export, which is a table with a row for each filter.

use baton_effects::Item;

use super::filter::{Fields, Width, kind, slope};
use super::tokens::{at_end, decibels, eat_word, expect_end, frequency, number};
use crate::cursor::{Cursor, is_blank};
use crate::diagnostic::Flaw;
use crate::files::Files;

/// What may part the cells of a row. Where none does, spaces do.
const DELIMITERS: [char; 3] = ['\t', ';', ','];
const MOST_COLUMNS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    /// One that says nothing about the sound.
    Remark,
    Enabled,
    Type,
    Frequency,
    Gain,
    Q,
    Bandwidth,
    Unknown,
}

/// In the order that REW writes them.
const COLUMNS: [(&str, Column); 9] = [
    ("Number", Column::Remark),
    ("Enabled", Column::Enabled),
    ("Control", Column::Remark),
    ("Type", Column::Type),
    ("Frequency(Hz)", Column::Frequency),
    ("Gain(dB)", Column::Gain),
    ("Q", Column::Q),
    ("Bandwidth(Hz)", Column::Bandwidth),
    ("TargetT60(ms)", Column::Remark),
];

pub(super) struct Table {
    columns: Vec<Column>,
    delimiter: char,
}

impl Table {
    /// The table that this line is the heading of, if it is one.
    pub(super) fn headed_by(line: Cursor<'_>) -> Option<Self> {
        let delimiter = DELIMITERS
            .into_iter()
            .find(|&mark| line.rest().contains(mark));
        let delimiter = delimiter.unwrap_or('\t');
        let column = |cell: Cursor<'_>| {
            let name = cell.rest().replace(is_blank, "");
            let known = COLUMNS
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(&name));
            known.map_or(Column::Unknown, |&(_, column)| column)
        };
        let columns: Vec<_> = cells(line, delimiter)
            .map(column)
            .take(MOST_COLUMNS)
            .collect();
        let is_heading = [Column::Enabled, Column::Type]
            .iter()
            .all(|wanted| columns.contains(wanted));
        is_heading.then_some(Self { columns, delimiter })
    }

    /// REW's usual table, if this line is a row of it.
    pub(super) fn without_heading(line: Cursor<'_>) -> Option<Self> {
        let delimiter = DELIMITERS.into_iter().find(|&delimiter| {
            let mut cells = cells(line, delimiter);
            let is_numbered = cells
                .next()
                .is_some_and(|cell| cell.rest().trim().parse::<u32>().is_ok());
            is_numbered && cells.next().is_some_and(|cell| enabled(cell).is_ok())
        })?;
        let columns = COLUMNS.map(|(_, column)| column).into();
        Some(Self { columns, delimiter })
    }

    /// Whether a line under the heading is meant as a row, however faulty.
    pub(super) fn has_row(&self, line: Cursor<'_>) -> bool {
        let mut cells = cells(line, self.delimiter);
        let is_number = |cell: Cursor<'_>| cell.rest().trim().parse::<u32>().is_ok();
        cells.any(|cell| is_number(cell) || enabled(cell).is_ok())
    }

    /// The stage for a row, or `None` for an empty slot.
    pub(super) fn row(&self, line: Cursor<'_>, files: &mut Files) -> Result<Option<Item>, Flaw> {
        let mut cells: Vec<_> = cells(line, self.delimiter).take(MOST_COLUMNS + 1).collect();
        let cell = |cells: &[Cursor<'_>], wanted| {
            let index = self.columns.iter().position(|&column| column == wanted);
            index.filter(|&index| cells.get(index).is_some_and(|cell| !at_end(&mut { *cell })))
        };
        let lacks = |what| Flaw::new(line.whole(), format!("this row has nothing under `{what}`"));
        if !enabled(cells[cell(&cells, Column::Enabled).ok_or_else(|| lacks("Enabled"))?])? {
            return Ok(None);
        }
        let mut name = cells[cell(&cells, Column::Type).ok_or_else(|| lacks("Type"))?];
        let Some((code, design)) = kind(&mut name)? else {
            return Ok(None);
        };
        let mut fields = Fields::at(line.whole());
        fields.width = slope(&mut name)?;
        expect_end(&mut name)?;
        // Between spaces an empty cell leaves no trace, so Q moves up under `Gain`.
        if let Some(index) = cell(&cells, Column::Gain).filter(|_| !design.has_gain())
            && (!line.rest().contains(self.delimiter) || cell(&cells, Column::Q).is_none())
            && number(&mut { cells[index] }, "").is_ok_and(|value| value > 0.0)
        {
            let empty = { cells[index] }.split_where(|_| true);
            cells.insert(index, empty);
        }
        let mut bandwidth = None;
        for (index, mut cell) in cells.into_iter().enumerate() {
            match self.columns.get(index).unwrap_or(&Column::Unknown) {
                _ if at_end(&mut cell) => continue,
                Column::Remark | Column::Enabled | Column::Type => continue,
                Column::Frequency => fields.freq = Some(frequency(&mut cell, files)?),
                Column::Gain => fields.gain = Some(decibels(&mut cell)?),
                Column::Q => {
                    fields.width = fields.width.or(Some(Width::Q(number(&mut cell, "a Q")?)))
                }
                Column::Bandwidth => bandwidth = Some(cell),
                Column::Unknown => {
                    let flaw = Flaw::new(cell.whole(), "baton does not know this value's column");
                    return Err(flaw.help("in REW, export the filter settings as plain text"));
                }
            }
            if self.columns[index] != Column::Bandwidth {
                expect_end(&mut cell)?;
            }
        }
        if let (None, Some(freq), Some(mut cell)) = (fields.width, fields.freq, bandwidth) {
            fields.width = Some(Width::Q(freq / frequency(&mut cell, files)?));
            expect_end(&mut cell)?;
        }
        fields.stage(code, design, files).map(Some)
    }
}

/// The cells of a line, without their quotes.
fn cells<'a>(mut line: Cursor<'a>, delimiter: char) -> impl Iterator<Item = Cursor<'a>> {
    let is_delimited = line.rest().contains(delimiter);
    // A no-break space groups a number's thousands, unless it is all that there is.
    let has_spaces = line.rest().contains(' ');
    let is_space = move |c| c == ' ' || (!has_spaces && is_blank(c));
    let ends_cell = move |c| {
        if is_delimited {
            c == delimiter
        } else {
            is_space(c)
        }
    };
    std::iter::from_fn(move || {
        line.take_while(|c| c != delimiter && is_blank(c));
        line.peek()?;
        let mut ahead = line;
        if line.peek() == Some('"')
            && let Ok(Some(inside)) = ahead.quotation()
        {
            line = ahead;
            line.split_where(ends_cell);
            return Some(inside);
        }
        Some(line.split_where(ends_cell))
    })
}

fn enabled(mut cell: Cursor<'_>) -> Result<bool, Flaw> {
    match [("True", true), ("False", false)]
        .into_iter()
        .find(|(word, _)| eat_word(&mut cell, word))
    {
        Some((_, is_on)) => expect_end(&mut cell).map(|()| is_on),
        None => Err(cell.expected("`True` or `False`")),
    }
}
